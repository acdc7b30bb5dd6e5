// Passages to start from. A question is offered if the system has its kind, and what it `needs`.
export const EXAMPLES = [
  {
    title: "刺猬的邮包",
    paragraphs: [
      "森林里的邮递员是一只刺猬。刺猬没有邮包，只好把信扎在背上。兔子收到的信上总有几个小洞，狐狸收到的信上也有。",
      "狐狸很生气，跑去找大象评理。大象听完，没有责怪刺猬，而是请蜘蛛帮忙。蜘蛛忙了三个晚上，织出一只又轻又结实的邮包。兔子在邮包上缝了一颗纽扣，狐狸也不好意思地送来一根带子。",
      "刺猬背着新邮包，走遍了整个森林。从那以后，信上再也没有小洞了。",
      "冬天来了，刺猬要睡觉了，就把邮包交给了兔子。春天，刺猬醒来一看，邮包里装满了大家写给他的信。",
    ],
    questions: [
      { kind: "question", text: "大象请谁帮忙？" },
      { kind: "question", text: "谁在邮包上缝了一颗纽扣？" },
      { kind: "question", text: "刺猬为什么把信扎在背上？", needs: "spans" },
      { kind: "question", text: "大象今年几岁？", needs: "spans" },
      { kind: "blank", text: "狐狸送来一根____。" },
      { kind: "choice", text: "冬天由谁保管邮包？", options: ["狐狸", "兔子", "大象", "蜘蛛"] },
      { kind: "claim", text: "大象责怪了刺猬。" },
    ],
  },
  {
    title: "灯塔上的海鸥",
    paragraphs: [
      "海边有一座灯塔，灯塔里住着一位老爷爷。每天傍晚，老爷爷都要爬上楼梯，把灯点亮。一只海鸥常常站在窗口看他。",
      "有一天，老爷爷生病了，躺在床上起不来。天快黑了，渔船还在海上，灯塔却是黑的。海鸥飞到村子里，用嘴敲小姑娘的窗户。小姑娘跟着海鸥跑到海边，一口气爬上楼梯，点亮了灯。渔船看见灯光，平平安安地回到了村子。",
      "第二天，渔夫给老爷爷送来了鱼汤，又给海鸥送来了小鱼。老爷爷笑着说：“以后这座灯塔有三个主人了。”",
    ],
    questions: [
      { kind: "question", text: "谁生病了？" },
      { kind: "question", text: "渔夫给老爷爷送来了什么？" },
      { kind: "question", text: "渔船平安回来了吗？", needs: "claims" },
      { kind: "blank", text: "海鸥用嘴敲小姑娘的____。" },
      { kind: "blank", text: "渔夫送来了____和____。", needs: "spans" },
      { kind: "choice", text: "那天是谁点亮了灯？", options: ["老爷爷", "渔夫", "小姑娘"] },
      { kind: "claim", text: "老爷爷住在灯塔里。" },
    ],
  },
  {
    title: "屋顶菜园",
    paragraphs: [
      "青禾小学的屋顶原来是一片空地。去年三月，科学老师带着四年级的同学，在那里建了一座菜园。",
      "同学们用旧木箱种番茄，用水桶收集雨水。因为屋顶的风很大，他们还在北边搭了一道竹篱笆。到了六月，菜园一共收获了四十公斤番茄，全部送给了学校的食堂。",
    ],
    questions: [
      { kind: "question", text: "同学们用什么收集雨水？" },
      { kind: "question", text: "他们为什么搭竹篱笆？", needs: "spans" },
      { kind: "blank", text: "同学们用旧木箱种____。" },
      { kind: "choice", text: "番茄最后去了哪里？", options: ["市场", "食堂", "同学们家里"] },
      { kind: "claim", text: "菜园里还种了黄瓜。" },
    ],
  },
];

export const textOf = (example) => example.paragraphs.map((line) => `　　${line}`).join("\n");
export const exampleOf = (text) => EXAMPLES.find((example) => textOf(example) === text);
