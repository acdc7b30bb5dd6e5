import pytest

from cmrc.model.stored.stems import Stem
from cmrc.preprocess.example import Text


def stem(question):
    return Stem.of(Text(question), ("乌龟", "小熊"))


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("谁摘了桃子？", "小熊摘了桃子"),
        ("誰摘了桃子？", "小熊摘了桃子"),
        ("它为什么哭了？", "它为什么哭了？ 小熊"),
        ("摘桃子的是：", "摘桃子的是 小熊"),
        ("摘桃子的是____。", "摘桃子的是小熊。"),
        ("XXXXX摘了桃子。", "小熊摘了桃子。"),
        ("摘桃子的是（　）。A．乌龟　B．小熊", "摘桃子的是小熊。"),
        ("谁摘了桃子？\n(A) 小熊\n(B) 乌龟", "小熊摘了桃子"),
        ("（乌龟／小熊）摘了桃子。", "小熊摘了桃子。"),
        ("谁（不算乌龟和小熊）来了？", "小熊（不算乌龟和小熊）来了"),
        ("下列说法正确的是（ ）", "小熊"),
        ("关于森林，下面哪一项是对的？", "关于森林，小熊"),
        ("Which of the following is true?", "小熊"),
        ("All of these statements are true:", "小熊"),
        ("哪项说明他不是好人？", "小熊说明他不是好人"),
        ("让他觉得不对的是", "让他觉得不对的是 小熊"),
        ("他犯的错误是什么？", "他犯的错误是小熊"),
        ("他最不喜欢的是", "他最不喜欢的是 小熊"),
        ("他一直反对的是", "他一直反对的是 小熊"),
        ("他从信里能知道什么？", "他从信里能知道小熊"),
        ("从这段话中我们可以知道什么？", "小熊"),
        ("下列哪项与原文相符？", "小熊"),
        ("下列敘述何者正確？", "小熊"),
        ("下列说法正确的一项是（ ）（3分）", "小熊"),
        ("下列哪项是客人？（ ）", "小熊是客人"),
        ("桌子下面哪个最大？", "桌子下面小熊最大"),
        ("来的是（①乌龟 ②小熊）。", "来的是小熊。"),
        ("来的是（ ）。（乌龟、小熊）", "来的是小熊。"),
    ],
)
def test_a_stem_and_an_option_make_a_statement(question, statement):
    assert stem(question).statement("小熊") == statement
    assert not stem(question).wants_exception


@pytest.mark.parametrize(
    ("question", "affirmed"),
    [
        ("下列说法不正确的是（ ）", "下列说法正确的是（ ）"),
        ("下列說法錯誤的一項是", "下列說法正确的一項是"),
        ("哪一项是错的？", "哪一项是正确的？"),
        ("下面哪项与原文不符？", "下面哪项与原文符？"),
        ("文中没有提到的是：", "文中提到的是："),
        ("以下不属于客人的是", "以下属于客人的是"),
        ("哪个不是它的朋友？", "哪个是它的朋友？"),
        ("它的朋友不包括：", "它的朋友包括："),
        ("下列对文章的理解不正确的一项是（3分）", "下列对文章的理解正确的一项是"),
        ("下列理解有误的一项是____。", "下列理解正确的一项是____。"),
        ("下列与原文意思不符的一项是", "下列与原文意思符的一项是"),
        ("下列表述不够准确的是", "下列表述准确的是"),
        ("选出不正确的一项", "选出正确的一项"),
        ("下列敘述何者為非？", "下列敘述何者正确？"),
        ("下列哪种水果不是它摘的？", "下列哪种水果是它摘的？"),
        ("下列各项中不能说明他勇敢的是", "下列各项中能说明他勇敢的是"),
        ("文中没有提到哪种办法？", "文中提到哪种办法？"),
        ("原因不包括以下哪一项？", "原因包括以下哪一项？"),
        ("下列哪个并非它的朋友？", "下列哪个是它的朋友？"),
        ("下列哪个并不是它的朋友？", "下列哪个是它的朋友？"),
        ("文中没有出现的是", "文中出现的是"),
        ("文中并未介绍过的是", "文中介绍过的是"),
        ("All of the following are guests EXCEPT:", "All of the following are guests:"),
        ("Which of these is NOT a guest?", "Which of these is a guest?"),
        ("Which of the following isn't mentioned?", "Which of the following is mentioned?"),
        ("Which statement is false?", "Which statement is true?"),
    ],
)
def test_a_question_for_the_exception_is_asked_in_the_affirmative(question, affirmed):
    assert stem(question) == Stem(Text(affirmed), wants_exception=True)


@pytest.mark.parametrize(
    "question",
    [
        "“哪个不是爹娘养的”这句话的意思是",
        "他不知道哪个是错的，于是问了谁？",
        "他为什么不知道哪个不是水果？",
        "车票为什么不包括？",
        "哪些错误的做法导致了失败？",
        "作者认为，错误的做法带来的是",
        "文中没有提到名字的人喜欢的是",
        "哪项与成绩不错的学生有关？",
        "哪项和他不是本地人有关？",
        "下列句子没有错误的一项是",
        "小明理解错误的是",
        "下列說法「不」正確的是",
        "Which of these shows that he is not happy?",
        "哪项说明他并非好人？",
        "太阳没有出现的原因是",
        "那天没有出现的是",
        "Who came, except the bear?",
        "Which is not only cheap but also fast?",
    ],
)
def test_a_negation_that_is_not_surely_of_the_options_stays(question):
    assert stem(question) == Stem(Text(question), wants_exception=False)
    assert not stem(question).asks_which_is_true


@pytest.mark.parametrize(
    ("listed", "options"),
    [
        ("A 乌龟 B 小熊", ("乌龟", "小熊")),
        ("①乌龟 ②小熊", ("乌龟", "小熊")),
        ("⑴乌龟⑵小熊", ("乌龟", "小熊")),
        ("甲、乌龟 乙、小熊", ("乌龟", "小熊")),
        ("【A】乌龟【B】小熊", ("乌龟", "小熊")),
        ("（乌龟 小熊）", ("乌龟", "小熊")),
        ("选项：A.乌龟 B.小熊（2分）", ("乌龟。", "小熊。")),
        ("①1 ②2 ③12", ("1", "2", "12")),
    ],
)
def test_a_list_of_the_options_is_removed_whatever_their_order(listed, options):
    for order in (options, options[::-1]):
        assert Stem.of(Text(f"谁在图1？{listed}"), order).text == Text("谁在图1？")
