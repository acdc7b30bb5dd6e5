from cmrc.preprocess.segmentation.segment import segment


def test_segmentation_follows_the_contest_and_keeps_the_spelling():
    assert segment("2013年，一隻狐狸說：“你好！”它走了") == [
        ["2013年", "，", "一", "隻", "狐狸", "說", "：", "“", "你好", "！"],
        ["”", "它", "走", "了"],
    ]
