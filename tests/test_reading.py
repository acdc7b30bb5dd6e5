import gzip
import zipfile

import pytest

from cmrc.preprocess._doc_query import MOST_PASSAGE_WORDS, read_questions, read_reference
from cmrc.preprocess._errors import Faults, InputError
from cmrc.preprocess._example import Text
from cmrc.preprocess._files import write_atomically
from tests.helpers import write

CLEAN = "1 ||| 小熊 吃 蜂蜜 。\n2 ||| XXXXX 真 甜 。\n<qid_7> ||| XXXXX 真 甜 。\n"
MEANING = [
    (
        "<qid_7>",
        ["小熊", "吃", "蜂蜜", "。", "xxxxx", "真", "甜", "。"],
        ["xxxxx", "真", "甜", "。"],
    )
]


def read(path, encoding=None):
    examples = read_questions(path, Faults(strict=True), encoding)
    return [(e.qid, e.passage.keys, e.question.keys) for e in examples]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("2 |", "\ufeff2 |"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.rstrip(),
        CLEAN.replace("2 |", "\x1b[32m2\x1b[0m |"),
        "我的 故事\n# 注释\n" + CLEAN,
        CLEAN.replace(" ||| ", "|||"),
        CLEAN.replace(" ||| ", "\t｜｜｜\t"),
        CLEAN.replace("吃 ", "吃\u3000\u00a0\u2028"),
        CLEAN.replace("2 |||", "2 |||\n3 ||| \u3000\n9 |||"),
        CLEAN.replace("XXXXX ", "xxxxx"),
        CLEAN.replace("XXXXX", "ＸＸＸＸＸ"),
        CLEAN.replace("蜂蜜 。", "蜂蜜。"),
        CLEAN.rstrip() + " ||| 蜂蜜\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(write(tmp_path / "a", text)) == MEANING


def test_encodings_and_archives(tmp_path):
    assert read(write(tmp_path / "wide", CLEAN, "utf-16")) == MEANING
    assert read(write(tmp_path / "gb", CLEAN, "gb18030"), "gb18030") == MEANING
    assert read(write(tmp_path / "ours", CLEAN), "gb18030") == MEANING
    with pytest.raises(InputError, match=r"bare:1: .*utf-16-le"):
        read(write(tmp_path / "bare", CLEAN, "utf-16-le"), "utf-16")
    assert read(tmp_path / "bare", "utf-16-le") == MEANING
    (tmp_path / "a.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert read(tmp_path / "a.gz") == MEANING
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("train/part.0", CLEAN)
    assert read(tmp_path / "a.zip") == MEANING


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", b"", "a:1: holds no questions"),
        ("a", b"\x89PNG\0\0", "a:1: this is not utf-8 text"),
        ("a", CLEAN.encode() + CLEAN.encode("gbk"), "a:4: this is not utf-8 text.*--encoding"),
        ("a", "<qid_0> ||| 蜂蜜\n<qid_1> ||| 熊\n".encode(), "a:1: .*like an answer file"),
        ("a", "1 ||| 小熊 吃 蜂蜜\n".encode(), "a:1: no passage has a question"),
        ("a.gz", gzip.compress(CLEAN.encode())[:-9], "a.gz: the archive is damaged"),
        ("a.zip", CLEAN.encode(), "a.zip: the archive is damaged"),
    ],
)
def test_unusable_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("faulty", "line", "message", "readable"),
    [
        ("<qid_0> ||| 谁 ？\n", 1, "has no passage", [False]),
        ("1 ||| 。 XXXXX\n<qid_0> ||| 谁 ？\n", 2, "could be an answer", [False]),
        ("1 ||| 小熊\n<qid_0> |||\n", 2, "has no text", [False]),
        (f"1 ||| {'熊 ' * (MOST_PASSAGE_WORDS + 1)}\n<qid_0> ||| 谁\n", 2, "over 20,000", [False]),
        ("1 ||| 小熊\n<qid_0> ||| XXXXX 和 XXXXX\n", 2, "several blanks", [True]),
        ("1 ||| 小熊\n吃 蜂蜜\n<qid_0> ||| 谁\n", 2, "has no plain number", [True]),
        ("1 ||| 小熊\n2. ||| 吃 蜂蜜\n<qid_0> ||| 谁\n", 2, "has no plain number", [True]),
        ("1 ||| 小熊 吃 XXXXX\n<qid_0> ||| 小熊 吃 XXXX\n", 2, "too short a blank", [True]),
        ("1 ||| 小熊\n<a> ||| 谁\n<b> ||| 兔子 种 XXXXX\n", 3, "has no passage", [True, False]),
        ("1 ||| 小熊 吃 蜂蜜\n", 1, "passage has no question", []),
        ("1 ||| 小熊\n2 ||| 吃 蜂蜜\n", 1, "passage has no question", []),
        ("1 ||| 小熊\n<qid_7> ||| 谁\n", 5, "is repeated", [True]),
        (f"1 ||| {'小熊在河边捡到一把雨伞。' * 3}\n<qid_0> ||| 谁\n", 2, "not segmented", [True]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_costs_only_its_question(tmp_path, capsys, faulty, line, message, readable):
    path = write(tmp_path / "a", faulty + CLEAN)
    faults = Faults()
    *first, last = read_questions(path, faults)
    assert [example.readable for example in first] == readable
    assert [(last.qid, last.passage.keys, last.question.keys)] == MEANING
    assert faults.count == 1
    warning = capsys.readouterr().err
    assert f"a:{line}: " in warning and message in warning
    with pytest.raises(InputError, match=f"a:{line}: .*{message}"):
        read(path)


def test_questions_may_share_a_passage_and_keep_their_ids(tmp_path):
    path = write(tmp_path / "a", CLEAN + "<QID_乙> ||| 谁 吃 蜂蜜\n<qid_9> 吃 什么\n")
    assert [(qid, passage) for qid, passage, _ in read(path)] == [
        (qid, MEANING[0][1]) for qid in ("<qid_7>", "<QID_乙>", "<qid_9>")
    ]


def test_words_are_spans_of_the_users_text():
    text = Text.from_segmented("「蘋果」\u3000 2013年 3.5% 哈利·波特.\nＯＫ XX 送XXXXX了")
    spellings = [
        "「",
        "蘋果",
        "」",
        "2013年",
        "3.5%",
        "哈利·波特",
        ".",
        "ＯＫ",
        "XX",
        "送",
        "XXXXX",
        "了",
    ]
    assert [text.source[word.start : word.end] for word in text.words] == spellings
    assert (text.keys[1], text.keys[7], text.keys[10]) == ("苹果", "ok", "xxxxx")


def test_reference_refuses_two_answers_for_one_id(tmp_path):
    path = write(tmp_path / "a", "<qid_0> ||| 熊\n<qid_0> ||| 熊\n<qid_0> ||| 猫\n")
    with pytest.raises(InputError, match="a:3: <qid_0> has two answers"):
        read_reference(path, Faults())


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, error):
    path = write(tmp_path / "a", "old")
    with pytest.raises((KeyboardInterrupt, InputError)), write_atomically(path) as stream:
        stream.write(b"new")
        raise error
    assert [(p.name, p.read_bytes()) for p in tmp_path.iterdir()] == [("a", b"old")]


def test_write_follows_a_link_and_keeps_permissions(tmp_path):
    target = write(tmp_path / "target", "old")
    target.chmod(0o640)
    (tmp_path / "link").symlink_to(target)
    with write_atomically(tmp_path / "link") as stream:
        stream.write(b"new")
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o640)
