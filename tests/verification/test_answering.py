"""`cmrc ask --documents`, and `Reader.answer` with `Documents`."""

import json
from pathlib import Path

import pytest

from cmrc import Documents, Evidence, InputError, Reader, extract_text
from cmrc.preprocess.example import LABELS, Task
from cmrc.support.installation import FILE_LIBRARIES
from tests.documents import drawn, pdf_bytes, write_word
from tests.helpers import ROOT, write
from tests.scripted import ScriptedReader, write_scripted
from tests.verification.library import CHINESE

WHERE, WHICH = "仓库位于哪里？", "哪款水壶的保修期为一年？"
ANSWERS = {WHERE: "宁波", WHICH: "白桦水壶", "白鹭桥是谁设计的？": "陶然"}


@pytest.fixture
def read(monkeypatch):
    """The passages of a reader that finds what it is told to."""
    passages = []

    def scores(self, example):
        passages.append(text := example.passage.source)
        if example.task is Task.CLAIMS:
            return dict(zip(LABELS, (0.8, 0.1, 0.1), strict=True))
        if example.task is Task.CHOICES:
            return {option: 0.9 if option in text else 0.1 for option in example.options}
        wanted = ANSWERS[example.question.source]
        return {wanted: 0.95, "": 0.05} if wanted in text else {"": 0.7, text[:2]: 0.3}

    monkeypatch.setattr(ScriptedReader, "scores", scores)
    return passages


@pytest.fixture
def system(tmp_path, monkeypatch, read):
    return write_scripted(tmp_path / "scripted", monkeypatch)


@pytest.fixture
def folder():
    Path("d").mkdir()
    first, second = drawn("公司成立于春天。", "按照去年的安排，新的仓库位于"), drawn("宁波的港口。")
    Path("d/a.pdf").write_bytes(pdf_bytes(drawn("本文供员工阅读。"), first, second))
    sections = (1, "青竹水壶"), "保修期为两年。", (1, "白桦水壶"), "保修期为一年。"
    write_word("d/b.docx", *sections)
    return "d"


def test_an_answer_names_its_document_its_page_and_its_offsets(system, folder, cmrc):
    found = Reader.load(system).answer(Documents(folder), WHERE)
    assert (found.answer, found.document, found.page) == ("宁波", "d/a.pdf", 3)
    sentence, text = "按照去年的安排，新的仓库位于宁波的港口。", extract_text("d/a.pdf")
    assert text[found.start : found.end] == "宁波" and text[18:38] == sentence
    assert found.evidence == (Evidence(sentence, 18, 38, "d/a.pdf", 2),)
    write(Path("d/c.rtf"), r"{\rtf1 a}")
    code, out, err = cmrc("ask", "--documents", folder, "--question", WHERE, "--system", system)
    assert code == 0 and f"evidence:   d/a.pdf, page 2 [18:38] {sentence}\n" in out
    assert "d/c.rtf: is an RTF file" in err and "1 fault" in err
    _, out, _ = cmrc("ask", "--file", "d/a.pdf", "--question", WHERE, "--system", system, "--json")
    assert [json.loads(out)[key] for key in ("answer", "document", "page")] == ["宁波", None, 3]


def test_a_heading_may_be_the_answer(system, folder):
    found = Reader.load(system).answer(Documents(folder), WHICH)
    assert (found.document, found.page) == ("d/b.docx", None)
    assert extract_text("d/b.docx")[found.start : found.end] == found.answer == "白桦水壶"
    assert [one.text for one in found.evidence] == ["白桦水壶", "保修期为一年。"]


def test_choices_yes_or_no_and_claims_cite_pages_too(system, folder, cmrc):
    reader, documents = Reader.load(system), Documents(folder)
    chosen = reader.answer(documents, WHERE, options=["杭州", "宁波"])
    assert (chosen.answer, chosen.document, chosen.page) == ("宁波", "d/a.pdf", 2)
    yes = reader.answer(documents, "新的仓库位于宁波吗？")
    assert (yes.answer, yes.document, yes.evidence[-1].page) == ("是", "d/a.pdf", 2)
    assert reader.verify("新的仓库位于宁波。", documents).evidence[-1].page == 2
    _, out, _ = cmrc("verify", "--documents", "d", "--claim", "仓库在宁波", "--system", system)
    assert "evidence: d/a.pdf, page 2, sentence 2 [18:38] " in out


def test_it_says_so_if_no_document_answers(system, read, folder, cmrc):
    found = Reader.load(system).answer(Documents(CHINESE), "白鹭桥是谁设计的？")
    assert (found.answer, found.probability, found.evidence, found.document) == ("", 0.7, (), None)
    read.clear()
    _, out, _ = cmrc("ask", "--documents", folder, "--question", "斑马吃什么？", "--system", system)
    assert (out, read) == ("answer:     none: no document answers it (100.0%)\n", [])


def test_it_reads_on_until_it_is_sure_but_no_more_than_three_windows(system, read):
    reader, others = Reader.load(system), {f"n{n}": f"仓库位于第{n}区。" for n in range(9)}
    assert reader.answer(Documents(others), WHERE).answer == "" and len(read) == 3
    for texts, count in ((["在宁波", "在海边"], 1), (["在海边", "在宁波"], 2)):
        read.clear()
        documents = Documents({str(n): f"仓库位于{text}。" for n, text in enumerate(texts)})
        assert reader.answer(documents, WHERE).answer == "宁波" and len(read) == count


def test_a_long_document_is_read_around_its_answer(system, read):
    filler = "这一带的风景四季不同，游人很多。" * 300
    text = f"{filler}仓库位于宁波。{filler}"
    found = Reader.load(system).answer(Documents({"1": text}), WHERE, top_k=0)
    assert (found.start, found.alternatives) == (text.index("宁波"), ())
    assert len(read) == 1 and 500 < len(read[0]) < 600


def test_a_file_too_long_to_read_whole_is_sent_to_documents(cmrc):
    write(Path("a.md"), "仓库位于宁波。" * 5_000)
    code, _, err = cmrc("ask", "--file", "a.md", "--question", WHERE)
    assert code == 2 and "Name it with --documents" in err


def test_lite_answers_with_a_word():
    reader, documents = Reader.load("lite"), Documents(CHINESE | {"x": "冬天，松鼠请刺猬来做客。"})
    found = reader.answer(documents, "松鼠请谁来做客？")
    assert (found.answer, found.document, found.start, found.system) == ("刺猬", "x", 6, "lite")
    assert reader.answer(documents, "斑马吃什么？").answer == ""
    with pytest.raises(InputError, match="lite cannot choose"):
        reader.answer(documents, "斑马吃什么？", options=["草", "肉"])


def test_a_file_is_read_once_its_library_is_installed(folder, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setitem(FILE_LIBRARIES, "pypdfium2", "no_such_module")
        assert len(Documents(folder)) == 1 and "pip install pypdfium2" in capsys.readouterr().err
    assert len(Documents(folder)) == 2 and not capsys.readouterr().err


def test_the_readmes_folder_answers_from_its_word_file_and_its_pdf():
    reader, documents = Reader.load("lite"), Documents(ROOT / "examples" / "office")
    for question, name, page in (
        ("维修中心在哪里？", "notice.pdf", 2),
        ("白桦水壶的保修期是多久？", "kettles.docx", None),
    ):
        found = reader.answer(documents, question)
        assert (Path(found.document).name, found.page) == (name, page)
        assert extract_text(found.document)[found.start : found.end] == found.answer


def test_a_question_with_no_word_to_look_for_finds_nothing():
    assert Reader.load("lite").answer(Documents(CHINESE), "谁？").answer == ""
