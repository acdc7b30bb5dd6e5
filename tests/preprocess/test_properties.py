"""What holds for any input, on examples that are the same in every run."""

import contextlib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from cmrc.preprocess.example import BLANK_KEY, Example, Text, is_answerable
from cmrc.preprocess.formats.doc_query import (
    answer_line,
    read_answers,
    read_questions,
    read_reference,
    write_labelled,
)
from cmrc.support.errors import Faults, InputError
from cmrc.vocab.fold import fold
from tests.helpers import STORY
from tests.saving import ENCODINGS, LINE_ENDS, SPACING

quick = settings(max_examples=60)

words = st.sampled_from("小熊 蜂蜜 爺爺 蘋果樹 一 吃 的 2013年 3.5% OK XX 哈利·波特".split())
# A file of only two or three different characters does not show its encoding.
sentences = st.lists(words, min_size=1, max_size=6).map(
    lambda chosen: " ".join(["今天 我们 看见 小猫", *chosen, "。"])
)
qids = st.sampled_from(["<qid_{}>", "<QID_{}>", "<问题{}>", "q-{}"])


@st.composite
def labelled(draw):
    examples = []
    for number in range(draw(st.integers(1, 4))):
        passage = "\n".join(draw(st.lists(sentences, min_size=1, max_size=4)))
        question = draw(sentences) + draw(st.sampled_from([" XXXXX", " 谁 ？"]))
        texts = Text(passage), Text(question)
        examples.append(Example(draw(qids).format(number), *texts, answer=draw(words)))
    return examples


def one_of(ways):
    return st.sampled_from(sorted(ways)).map(ways.get)


def meaning(examples):
    return [(e.qid, e.passage.lines(), e.question.lines()) for e in examples]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@quick
@given(labelled(), one_of(SPACING), one_of(LINE_ENDS), one_of(ENCODINGS))
def test_what_is_written_is_read_back_however_it_is_saved(folder, examples, space, end, encode):
    # To chardet, a small file that is dense with control characters is binary, and so UTF-8.
    assume(space is not SPACING["colour codes"] or encode is ENCODINGS["utf-8"])
    write_labelled(folder / "a", examples)
    path, faults = folder / "a.doc_query", Faults(strict=True)
    path.write_bytes(encode(end(space(path.read_text(encoding="utf-8")))))
    assert meaning(read_questions(path, faults)) == meaning(examples)
    assert read_reference(folder / "a.answer", faults) == {e.qid: e.answer for e in examples}


@quick
@given(st.lists(st.tuples(qids, words), min_size=1, max_size=6))
def test_answers_keep_their_order_and_the_official_form(folder, answers):
    (folder / "out").write_bytes(b"".join(answer_line(*answer) for answer in answers))
    *lines, last = (folder / "out").read_bytes().decode().split("\n")
    assert ([tuple(line.split(" ||| ")) for line in lines], last) == (answers, "")
    assert [line[:2] for line in read_answers(folder / "out", Faults(strict=True))] == answers


fragments = ["1 ||| ", "2|||", "<qid_0> ||| ", "|||", "XXXXX", "熊", " ", "\n", "\r", "#", "\ufeff"]


@quick
@given(st.lists(st.sampled_from([text.encode() for text in fragments]) | st.binary(max_size=3)))
def test_any_bytes_are_read_or_refused_by_name(folder, parts):
    (folder / "any").write_bytes(b"".join(parts))
    for read in (read_questions, read_answers, read_reference):
        try:
            list(read(folder / "any", Faults(silent=True)))
        except InputError as error:
            assert str(error).startswith(f"{folder / 'any'}:")


@quick
@given(st.integers(0, STORY.stat().st_size))
def test_a_file_cut_anywhere_keeps_its_whole_questions(folder, size):
    content = STORY.read_bytes()[:size]
    (folder / "cut").write_bytes(content)
    whole = sum(line.startswith(b"<") for line in content.split(b"\n")[:-1])
    found = []
    with contextlib.suppress(InputError):
        found.extend(read_questions(folder / "cut", Faults(silent=True)))
    assert meaning(found[:whole]) == meaning(read_questions(STORY, Faults()))[:whole]


@quick
@given(
    st.lists(st.text(max_size=4) | st.sampled_from([*fragments, "x", "Ｘ" * 6, "\t"])).map("".join)
)
def test_words_cover_all_but_the_spaces_and_fold_as_their_spelling(source):
    text = Text(source)
    spellings = [text.cleaned.text[start:end] for _, start, end in text.clean_words]
    assert "".join(spellings) == "".join(text.cleaned.text.split())
    for key, spelling in zip(text.keys, spellings, strict=True):
        assert key == fold(spelling) or (key == BLANK_KEY and set(fold(spelling)) == {"x"})
        assert text.occurrences(key) == [word for word in text.words if word.key == key]
    assert text.keys == [word.key for word in text.words]
    assert text.has_candidate() == any(map(is_answerable, text.keys))


@quick
@given(st.text(st.characters(), min_size=1, max_size=10))
def test_long_and_short_texts_fold_alike(text):
    assert fold(text * 100) == fold(text) * 100
