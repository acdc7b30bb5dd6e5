"""What each route gives, and how it refuses."""

import gzip
import io
import json
import re
import zipfile
from urllib.parse import unquote

import pytest

from cmrc import Documents, Reader, __version__
from tests.helpers import ROOT, STORY, STORY_ANSWERS
from tests.scripted import PASSAGE
from tests.service.helpers import FALSE, TOKEN, TRUE, WHERE, WHY, questions_file

STREAM = {"Accept": "application/x-ndjson"}
JSON = {"Content_Type": "application/json"}


@pytest.fixture
def library():
    return Documents({"海鸥": "春天到了。海鸥搬进了灯塔。"})


def test_answer_is_what_the_command_prints(serve, lite, cmrc):
    passage, question = "🐇𠮷。冬天，松鼠请刺猬来做客。", "松鼠请谁来做客？"
    options = "--question", question, "--top-k", 2, "--system", "lite", "--json"
    _, printed, _ = cmrc("ask", "--passage", passage, *options)
    reply = serve(lite)("/answer", {"passage": passage, "question": question, "top_k": 2})
    assert reply.content.decode() == printed.rstrip("\n")
    assert [reply.json[key] for key in ("answer", "start", "end")] == ["刺猬", 9, 11]
    assert len(reply.json["alternatives"]) == 2


def test_options_are_chosen_from_only_by_a_system_that_can(serve, scripted, lite):
    asked = WHERE | {"options": ["山洞", "灯塔"]}
    found = serve(scripted)("/answer", asked).json
    assert found["answer"] == "灯塔"
    assert found["alternatives"] == [{"answer": "山洞", "probability": 0.3}]
    call = serve(lite)
    assert call("/answer", asked).refusal[1].startswith("lite cannot choose among options")
    assert call("/verify", {"claim": TRUE}).refusal[1].startswith("lite cannot check claims")


def test_bad_requests_get_their_place_and_cause(serve, scripted):
    call = serve(scripted)
    for body, status, cause in [
        ({"passage": PASSAGE}, 400, "question is missing."),
        (WHY | {"passage": 3}, 400, "passage is not a string."),
        (WHY | {"passage": " "}, 400, "the passage has no words."),
        (WHY | {"passage": "好\ud800"}, 400, "passage holds half of a surrogate pair."),
        (WHY | {"\ud800": 1}, 400, "the body holds half of a surrogate pair."),
        (WHY | {"topk": 1}, 400, "topk is not a field"),
        (WHY | {"top_k": "1"}, 400, "top_k is not a whole number."),
        (WHY | {"top_k": -1}, 400, "top_k is below 0."),
        (WHY | {"options": ["甲", 2]}, 400, "options[1] is not a string."),
        (WHY | {"options": ["甲"]}, 400, "the question has 1 option."),
        (WHY | {"passage": "𠮷" * 30_001}, 413, "passage is over 30,000 characters"),
        (WHY | {"question": "谁" * 1_501}, 413, "question is over 1,500 characters"),
        (b"", 400, "the body is missing."),
        (b"[]", 400, "the body is not a JSON object."),
        (b'{"passage": }', 400, "the body is not JSON at character 12"),
        ('{"passage": "海鸥"}'.encode("gbk"), 400, "the body cannot be read as JSON."),
        (b"[" * 100_000, 400, "the body cannot be read as JSON."),
    ]:
        found = call("/answer", body, **JSON).refusal
        assert (found[0], found[1][: len(cause)]) == (status, cause)
    assert "Content-Type: application/json" in call("/answer", json.dumps(WHY)).refusal[1]
    assert [call(path).refusal[0] for path in ("/answer", "/answers", "/page/x")] == [405, 404, 404]
    assert call("/answer-file?strict=perhaps", b"").refusal[1].startswith("strict is 'perhaps'.")


def test_a_claim_is_checked_against_its_own_documents_or_else_the_served(serve, scripted, library):
    call = serve(scripted, library)
    served = call("/verify", {"claim": FALSE}).json
    assert (served["label"], served["probability"]) == ("REFUTES", 0.9)
    cited = {"document": "海鸥", "sentence": 1, "start": 5, "end": 13, "text": "海鸥搬进了灯塔。"}
    assert served["evidence"][1] == cited | {"page": None}
    own = call("/verify", {"claim": TRUE, "documents": [{"id": 7, "text": TRUE}]}).json
    assert (own["label"], [one["document"] for one in own["evidence"]]) == ("SUPPORTS", ["7"])
    assert "no document with" in call("/verify", {"claim": TRUE, "documents": []}).refusal[1]
    long = [{"id": n, "text": "海" * 100_001} for n in range(2)]
    assert call("/verify", {"claim": TRUE, "documents": long}).status == 413
    assert "--documents" in serve(scripted)("/verify", {"claim": TRUE}).refusal[1]


def test_no_request_names_a_path(serve, scripted):
    call, path = serve(scripted), str(ROOT / "examples" / "documents" / "film.txt")
    for documents, cause in [
        (path, "documents is not an array."),
        ([path], "documents[0] is not a JSON object."),
        ([{"id": path}], "documents[0].text is missing."),
        ([{"id": None, "text": path}], "documents[0].id is not a string."),
    ]:
        assert call("/verify", {"claim": TRUE, "documents": documents}).refusal[1].startswith(cause)
    assert call("/page/../app.py").status == 404


def test_predict_follows_fever(serve, scripted, library):
    call = serve(scripted, library, workers=2)
    instances = [{"id": 91, "claim": FALSE, "note": [1]}, TRUE, {"claim": FALSE}]
    echoed = [instances[0], {"id": 1, "claim": TRUE}, instances[2]]
    evidence = [["海鸥", 0], ["海鸥", 1]]
    predictions = [
        {"predicted_label": label, "predicted_evidence": evidence, "request_instance": instance}
        for label, instance in zip(["REFUTES", "SUPPORTS", "REFUTES"], echoed, strict=True)
    ]
    reply = call("/predict", {"instances": instances})
    assert reply.json == {"result": "success", "data": {"predictions": predictions}}
    for body, cause in [
        ({}, "instances is missing."),
        ({"instances": [TRUE, {"id": 1}]}, "instances[1].claim is missing."),
        ({"instances": [TRUE, "。"]}, "instances[1]: the claim has no words."),
        ({"instances": ["海" * 1_001]}, "instances[0].claim is over 1,000"),
        ({"instances": [TRUE] * 10_001}, "instances has over 10,000 items."),
        ({"instances": [{"claim": TRUE, "note": float("nan")}]}, "instances cannot be echoed."),
    ]:
        reply = call("/predict", body)
        assert (reply.status, reply.json["result"]) == (400, "error")
        assert reply.json["data"]["message"].startswith(cause)
    assert "--documents" in serve(scripted)("/predict", {"instances": []}).json["data"]["message"]


def test_a_question_file_gets_the_commands_answer_file(serve, lite, cmrc, tmp_path):
    call, table = serve(lite), ROOT / "examples" / "questions.csv"
    for content in (STORY.read_bytes(), gzip.compress(STORY.read_text("utf-8").encode("gb18030"))):
        reply = call("/answer-file", content)
        assert reply.content == STORY_ANSWERS.read_bytes() and reply.headers["Cmrc-Warnings"] == "0"
    cmrc("predict", table, tmp_path / "out.csv", "--system", "lite")
    reply = call("/answer-file", table.read_bytes())
    assert reply.content == (tmp_path / "out.csv").read_bytes()
    assert reply.headers["Content-Disposition"] == 'attachment; filename="answers.csv"'
    last = json.loads(call("/answer-file", table.read_bytes(), **STREAM).content.splitlines()[-1])
    assert (last["content"].encode(), last["suffix"], last["done"]) == (reply.content, ".csv", 2)


def test_a_faulty_question_is_warned_of_and_a_bad_file_refused(serve, scripted):
    call = serve(scripted)
    faulty = questions_file(1) + json.dumps(WHY | {"question": "？"}).encode()
    reply = call("/answer-file", faulty)
    assert (reply.json, reply.headers["Cmrc-Warnings"]) == ({"0": "灯塔", "1": ""}, "1")
    (warning,) = json.loads(call("/answer-file", faulty, **STREAM).content.splitlines()[-1])[
        "warnings"
    ]
    assert warning.startswith("questions:2: question 1 has no text.")
    assert call("/answer-file?strict=true", faulty).refusal == (400, warning)
    for content in (b"", b"\0\1\2", b"\x1f\x8b damaged", b"PK\3\4 damaged"):
        status, cause = call("/answer-file", content, **STREAM).refusal
        assert status == 400 and cause.startswith("questions:")
    assert (
        "--data-binary" in call("/answer-file", b"", Content_Type="multipart/form-data").refusal[1]
    )


def test_every_fault_is_counted_and_has_its_code_and_place(serve, scripted):
    call = serve(scripted)
    table = f"文章,问题\n{PASSAGE},{WHERE['question']}\n" + ",？\n" * 120
    headers = call("/answer-file", table.encode()).headers
    assert (headers["Cmrc-Warnings"], headers["Cmrc-Unanswered"]) == ("120", "120")
    last = json.loads(call("/answer-file", table.encode(), **STREAM).content.splitlines()[-1])
    assert (last["total"], last["answered"], len(last["warnings"])) == (121, 1, 120)
    assert last["faults"][-1] == {
        "detail": last["warnings"][-1],
        "code": "empty_question",
        "values": {"unanswered": True, "line": 122},
    }


def test_an_archive_counts_by_its_unpacked_size(serve, scripted):
    content, packed = questions_file(9), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("questions", content)
    exact, small = (serve(scripted, file_bytes=len(content) - less) for less in (0, 1))
    for body in (gzip.compress(content), packed.getvalue()):
        assert len(exact("/answer-file", body).json) == 9
        status, cause = small("/answer-file", body).refusal
        assert status == 413 and cause.startswith("the unpacked file is over")


def test_health_says_when_it_is_ready_and_what_it_can_do(serve, scripted, library):
    loading = serve(None)
    for reply in (loading("/health"), loading("/answer", WHY)):
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
    assert loading("/").status == 200
    health = serve(scripted, library)("/health").json
    assert health.pop("limits")["passage_characters"] == 30_000
    stated = {
        "system": "scripted",
        "tasks": ["choices", "claims", "extraction", "spans"],
        "documents": 1,
    }
    assert health == {"status": "ready", "version": __version__, **stated}


def test_the_description_is_true(serve, lite, scripted, library):
    call = serve(scripted, library)
    described = call("/openapi.json").json
    paths, schemas = described["paths"], described["components"]["schemas"]
    assert set(paths) == set("/answer /verify /extract /predict /answer-file /text /health".split())
    assert "422" not in json.dumps(described) and "security" not in paths["/answer"]["post"]
    assert serve(lite, token=TOKEN)("/openapi.json").json["paths"]["/answer"]["post"]["security"]

    def check(value, schema):
        schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        if schema.get("additionalProperties"):
            assert isinstance(value, dict)
        elif isinstance(value, dict):
            assert set(value) == set(schema["properties"])
            for key, item in value.items():
                check(item, schema["properties"][key])
        elif isinstance(value, list):
            for index, item in enumerate(value):
                check(item, schema.get("items") or schema["prefixItems"][index])
        else:
            names = {str: "string", int: "integer", float: "number", type(None): "null"}
            assert names[type(value)] in [one["type"] for one in schema.get("anyOf", [schema])]

    bodies = {"/answer": WHY, "/verify": {"claim": TRUE}, "/predict": {"instances": [TRUE]}}
    wanted = {"entities": ["动物"], "relations": ["住处"], "events": {"搬家": ["新居"]}}
    bodies["/extract"] = {"text": PASSAGE, "schema": wanted | {"opinions": True}}
    for path, body in [
        *bodies.items(),
        *((path, {}) for path in paths if path != "/health"),
        ("/health", None),
    ]:
        reply, (operation,) = call(path, body), paths[path].values()
        response = operation["responses"][str(reply.status)]
        check(reply.json, response["content"]["application/json"]["schema"])
    assert serve(lite)("/answer", schemas["AnswerRequest"]["examples"][0]).json["answer"] == "刺猬"


def test_every_reply_names_the_system(serve, scripted_folder, library):
    name = "海鸥\n一号"
    call = serve(Reader.load(scripted_folder.rename(scripted_folder.with_name(name))), library)
    named = [call("/answer", WHY), call("/verify", {"claim": TRUE}), call("/health")]
    stream = call("/answer-file", questions_file(1), **STREAM)
    bodies = [*(reply.json for reply in named), json.loads(stream.content.splitlines()[-1])]
    assert [body["system"] for body in bodies] == [name] * 4
    others = [call("/answer-file", questions_file(1)), call("/predict", {"instances": [TRUE]})]
    for reply in [*named, stream, *others, call("/answer", {})]:
        assert unquote(reply.headers["Cmrc-System"]) == name
    locked = serve(call.service.served.reader, token=TOKEN)
    assert not any(locked(path).headers["Cmrc-System"] for path in ("/", "/health"))


def test_a_yes_no_question_is_refused_by_a_system_that_cannot_say(serve, lite):
    call, asked = serve(lite), WHY | {"question": "海鸥请螃蟹喝茶了吗？"}
    for reply in (call("/answer", asked), call("/answer-file", json.dumps(asked).encode())):
        assert reply.status == 400 and re.search("lite cannot .*large", reply.json["detail"])
    word = call("/answer", asked | {"unit": "words"}).json["answer"]
    assert word and word in PASSAGE
    assert call("/answer-file?unit=words", json.dumps(asked).encode()).json == {"0": word}


def test_extract_gives_what_the_reader_does(shared, scripted, serve, lite):
    body = {"text": PASSAGE, "schema": {"entities": ["动物"], "relations": ["住处"]}}
    found = scripted.extract(*body.values())
    assert found["relations"] and shared("/extract", body).json == found | {"system": "scripted"}
    assert shared("/extract", body | {"schema": {}}).json["code"] == "bad_schema"
    assert shared("/extract", body | {"text": "字" * 30_001}).status == 413
    assert serve(lite)("/extract", body).json["code"] == "cannot_extraction"
