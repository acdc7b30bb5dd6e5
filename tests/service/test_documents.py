"""`POST /answer` from documents, and `POST /text`."""

from cmrc import Documents
from tests.documents import drawn, pdf_bytes
from tests.service.helpers import TOKEN, WHERE

QUESTION = {"question": WHERE["question"]}


def test_with_no_passage_the_documents_answer(serve, scripted, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(
        pdf_bytes(drawn("春天到了。"), drawn("海鸥搬进了灯塔。"))
    )
    client = serve(scripted, Documents(path))
    sent = {"documents": [{"id": 7, "text": "海鸥搬进了山洞。"}]}
    for body, wanted in (
        (QUESTION, ("灯塔", str(path), 2)),
        (QUESTION | sent, ("山洞", "7", None)),
        (WHERE, ("灯塔", None, None)),
    ):
        found = client("/answer", body).json
        assert (found["answer"], found["document"], found["page"]) == wanted
        assert [(one["document"], one["page"]) for one in found["evidence"]] == [wanted[1:]]
    status, cause = client("/answer", WHERE | sent).refusal
    assert status == 400 and "Send one or the other" in cause
    status, cause = serve(scripted)("/answer", QUESTION).refusal
    assert status == 400 and "passage is missing" in cause


def test_an_uploaded_document_gives_its_text_even_while_the_system_loads(serve):
    client = serve(None, json_bytes=10, file_bytes=2_000)
    assert client("/text", pdf_bytes(drawn("海鸥。"))).json["text"] == "海鸥。"
    assert client("/text", "海鸥搬进了灯塔。".encode("gbk")).json["text"] == "海鸥搬进了灯塔。"
    assert client("/text", b"# a").json["text"] == "a"
    assert client("/text?name=../a.txt", b"# a").json["text"] == "# a"
    status, cause = client("/text", rb"{\rtf1 a}").refusal
    assert status == 400 and cause.startswith("file: is an RTF file")
    assert client("/text", bytes(2_001)).status == 413
    assert serve(None, token=TOKEN)("/text", b"a").status == 401
