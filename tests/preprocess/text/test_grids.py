import pytest

from cmrc.preprocess.text.cleaning import clean
from cmrc.preprocess.text.grids import grids, named_cells

ROWS = ["菜名", "产地", "箱数"], ["莴笋", "青石镇南边的大棚", "17"], ["茭白", "湖西", "240"]
LAYOUTS = {
    "tabs": "\n".join(map("\t".join, ROWS)),
    "commas": "\n".join(map(",".join, ROWS)),
    "wide commas": "\n".join(map("，".join, ROWS)),
    "spaces": "\n".join(map("  ".join, ROWS)),
    "wide spaces": "\n".join(map("\u3000".join, ROWS)),
    "Markdown": "\n".join(
        f"| {' | '.join(row)} |" for row in (ROWS[0], ("---", ":-:", "--:"), *ROWS[1:])
    ),
}


@pytest.mark.parametrize("table", LAYOUTS.values(), ids=LAYOUTS)
def test_each_cell_has_its_columns_name_and_no_row_is_taken_for_a_wrapped_line(table):
    text = f"今天早上批发市场一共进了两种蔬菜\n{table}\n明天还会有新鲜的蔬菜从外地运到。"
    assert clean(text).text == text
    found = [(text[cell.start : cell.end], name, first) for cell, name, first in named_cells(text)]
    assert found == [(row[n], ROWS[0][n], n == 0) for row in ROWS[1:] for n in range(3)]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("姓名\t年龄\t城市\n\n周舟\t13\t上海", ("上海", "城市")),
        (
            "姓名\t年龄\t城市\n方圆\t12\t北京\n二班\n周舟\t13\t上海\n米粒\t14\t广州",
            ("广州", "城市"),
        ),
        ("名单\t\t\n姓名\t年龄\t城市\n周舟\t13\t上海", ("上海", "城市")),
        ("姓名,年龄,城市\n方圆,12,北京\n周舟,,上海\n以上是名单，请核对，谢谢。", ("上海", "城市")),
        ("城市,2022年,2023年\n北京,120,130\n上海,140,150", ("150", "2023年")),
        ('品名,单价,库存\n钢琴,"5,000",3', ("3", "库存")),
    ],
)
def test_tables_as_people_paste_them(text, last):
    *_, (cell, name, _) = named_cells(text)
    assert (cell.text, name) == last and clean(text).text == text


def test_a_table_with_no_header_keeps_its_rows_and_gets_no_names():
    text = "方圆\t12\t北京市海淀区学院路\n周舟\t13\t上海市"
    assert clean(text).text == text and not list(named_cells(text))


def test_an_empty_cell_keeps_the_later_ones_in_their_columns():
    found = named_cells("\t一月\t二月\n甲店\t\t31")
    assert [(cell.text, name) for cell, name, _ in found] == [("甲店", ""), ("31", "二月")]


@pytest.mark.parametrize(
    "text",
    [
        "风来了，雨来了，鸟儿飞\n花开了，草绿了，虫儿叫\n天黑了，灯亮了，娃娃睡",
        "他 买 书 。\n她 有 3 本\n我 有 5 本",
        "The fleet had\nonly 12 ships\nand 300 men",
        "1.\t带伞\t别忘了\n2.\t关窗\t要记得",
        "姓名\t周舟\n年龄\t九岁",
        "| 姓名 | 周舟 |\n| 年龄 | 九岁 |",
        "入秋以来，全县的粮食收成不错，其中水\n稻增产5.2%，玉米增产6.1%，各类蔬\n菜增产4.8%，水果增产3%，农民收",
    ],
)
def test_verses_prose_lists_and_forms_are_no_tables(text):
    assert not list(grids(text))
