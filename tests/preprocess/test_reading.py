import gzip
import tracemalloc

import pytest

from cmrc.preprocess.example import Text
from cmrc.preprocess.formats.doc_query import MOST_PASSAGE_WORDS, read_questions, read_reference
from cmrc.support import files
from cmrc.support.errors import Faults, InputError
from cmrc.support.files import write_atomically
from tests.helpers import write
from tests.saving import zipped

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
    ("answer", "encoding"), [("刺猬", "gbk"), ("猫", "utf-8"), ("café", "utf-8"), ("25°", "utf-8")]
)
def test_one_word_may_be_enough_to_tell_the_encoding(tmp_path, answer, encoding):
    path = write(tmp_path / "a", f"<qid_0> ||| {answer}\n", encoding)
    assert read_reference(path, Faults()) == {"<qid_0>": answer}


def test_a_named_encoding_overrides_what_the_content_suggests(tmp_path):
    path = write(tmp_path / "a", "<qid_0> ||| 石头\n", "gbk")
    path.read_text(encoding="utf-8")  # by chance it is that too
    assert read_reference(path, Faults(), "gbk") == {"<qid_0>": "石头"}
    with pytest.raises(InputError, match=r"b:1: this is not big5 text"):
        read(write(tmp_path / "b", CLEAN), "big5")


def test_big5_is_not_taken_for_gb18030(tmp_path):
    assert read(write(tmp_path / "a", CLEAN, "big5")) == MEANING


def test_what_follows_a_long_ascii_start_is_utf8_or_refused(tmp_path):
    text = "".join(f"<qid_{number}> ||| 2013\n" for number in range(20_000)) + "<last> ||| 蜂蜜\n"
    assert read_reference(write(tmp_path / "a", text), Faults())["<last>"] == "蜂蜜"
    with pytest.raises(InputError, match=r"a:20001: .*--encoding"):
        read_reference(write(tmp_path / "a", text, "gbk"), Faults())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", b"", "a:1: holds no questions"),
        ("a", b"\x89PNG\0\0", "a: is a PNG picture"),
        ("a", b"\1\2\0\0", "a:1: this is binary data"),
        ("a", CLEAN.encode() + CLEAN.encode("gbk"), "a:4: this is not utf-8 text.*--encoding"),
        ("a", "<qid_0> ||| 蜂蜜\n<qid_1> ||| 熊\n".encode(), "a:1: .*like an answer file"),
        ("a", "1 ||| 小熊 吃 蜂蜜\n".encode(), "a:1: no passage has a question"),
        ("a.gz", gzip.compress(CLEAN.encode())[:-9], "a.gz: the archive is damaged"),
        ("a.zip", zipped(CLEAN.encode())[:-9], "a.zip: the archive is damaged"),
        ("a.zip", zipped(b"1", b"2"), "a.zip: holds 2 files"),
        ("a", CLEAN.encode()[:-2], "a:3: this is not utf-8 text"),
        ("a", CLEAN.encode() + b"1" * 1_000_001, "a:4: this line is over 1,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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
        (f"1 ||| {'熊' * 200_001}\n<qid_0> ||| 谁\n", 2, "over 200,000 characters", [False]),
        (f"1 ||| 熊\n<qid_0> ||| {'谁 ' * 1001}\n", 2, "over 1,000 words", [False]),
        (f"1 ||| 熊\n<qid_0> ||| {'谁' * 10_001}\n", 2, "over 10,000 characters", [False]),
        ("1 ||| 小熊\n<qid_0> ||| 谁\n第二篇\n", 3, "is in no passage", [True]),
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


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16-le"])
def test_a_file_cut_inside_a_character_loses_only_its_last_passage(tmp_path, capsys, encoding):
    (tmp_path / "a").write_bytes(f"{CLEAN}1 ||| 兔子".encode(encoding)[:-1])
    assert [example.qid for example in read_questions(tmp_path / "a", Faults())] == ["<qid_7>"]
    assert "a:4: this passage has no question" in capsys.readouterr().err


def test_a_long_run_of_spaces_is_read_in_one_pass(tmp_path):
    # A pattern that tried each space in turn would run for hours.
    text = CLEAN.replace("<qid", f"甜{' ' * 900_000}甜\n<qid")
    (example,) = read_questions(write(tmp_path / "a", text), Faults())
    assert not example.readable


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_an_archive_over_the_limit_is_refused_before_its_first_line(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(files, "MOST_UNPACKED_BYTES", 1000)
    (tmp_path / "within").write_bytes(pack(b"\n" * 1000))
    assert len(list(files.read_lines(tmp_path / "within"))) == 1000
    (tmp_path / "over").write_bytes(pack(b"\n" * 1001))
    with pytest.raises(InputError, match="over: holds over 1,000 bytes"):
        next(files.read_lines(tmp_path / "over"))


@pytest.mark.parametrize("asked", [True, False], ids=["many questions", "one endless passage"])
def test_memory_does_not_follow_the_size_of_the_file(tmp_path, asked):
    def peak(count):
        lines = (f"2 ||| {n} {'熊' * 5000}\n" + f"<{n}> ||| 谁\n" * asked for n in range(count))
        path = write(tmp_path / "a", CLEAN + "".join(lines))
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_questions(path, Faults())) == 1 + count * asked
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # fills the tables that are made once
    assert peak(500) < 1.5 * peak(50)


def test_pd_cft_queries_share_a_passage_and_a_passage_may_lack_one(tmp_path, capsys):
    text = (
        "1 ||| 小熊 吃 蜂蜜\n2 ||| XXXXX 吃 蜂蜜 ||| 甲\n3 ||| 小熊 吃 XXXXX ||| 乙\n"
        "1 ||| 兔子 跑 了\n"
        "1 ||| 猫 吃 XXXXX\n2 ||| 猫 吃 什么 ||| 丙\n"
        "1 ||| 猫 吃 XXXXX ||| 丁\n"
    )
    path = write(tmp_path / "a", text)
    assert [
        (e.qid, e.passage.source, e.question.source) for e in read_questions(path, Faults())
    ] == [
        ("<qid_0>", "小熊 吃 蜂蜜", "XXXXX 吃 蜂蜜"),
        ("<qid_1>", "小熊 吃 蜂蜜", "小熊 吃 XXXXX"),
        ("<qid_2>", "猫 吃 XXXXX", "猫 吃 什么"),
        ("<qid_3>", "", "猫 吃 XXXXX"),
    ]
    assert "a:4: this passage has no question" in capsys.readouterr().err
    assert list(read_reference(path, Faults()).values()) == ["甲", "乙", "丙", "丁"]


@pytest.mark.data
def test_the_pd_cft_sample(data):
    path = data / "cft" / "cft.sample"
    examples = list(read_questions(path, Faults(strict=True)))
    fields = [line.split(" ||| ") for line in path.read_text(encoding="utf-8").splitlines()]
    queries = [parts[1:] for parts in fields if len(parts) == 3]
    assert [e.qid for e in examples] == [f"<qid_{number}>" for number in range(200)]
    assert [e.question.source for e in examples] == [query.strip() for query, _ in queries]
    assert list(read_reference(path, Faults()).values()) == [a.strip() for _, a in queries]


def test_words_are_spans_of_the_users_text():
    text = Text("「蘋果」\u3000 2013年 3.5% 哈利·波特.\nＯＫ XX 送XXXXX了")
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
