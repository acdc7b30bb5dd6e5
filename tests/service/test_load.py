"""Limits, queues, slow and vanished clients, stopping, and the log."""

import json
import logging
import threading
from contextlib import closing

import pytest

from benchmarks import load
from cmrc import Documents
from cmrc.service.access import Access
from cmrc.service.limits import Limits
from cmrc.service.routes import Served, Service
from cmrc.service.server import Server
from tests.scripted import PASSAGE
from tests.service.helpers import (
    FALSE,
    TOKEN,
    TRUE,
    WHERE,
    WHY,
    Client,
    questions_file,
    reply_on,
    until,
)

STREAM = {"Accept": "application/x-ndjson"}


def test_a_large_body_is_refused_before_it_has_arrived(serve, scripted):
    size = len(json.dumps(WHY))
    call = serve(scripted, json_bytes=size)
    assert call("/answer", WHY).status == 200
    refused = 413, f"the body is over {size} bytes. Send it in smaller parts."
    assert call("/answer", b"", Content_Length=size + 1).refusal == refused
    unfinished = b"%x\r\n%s\r\n" % (size + 1, b" " * (size + 1))
    assert call("/answer", unfinished, Transfer_Encoding="chunked").refusal == refused
    assert call("/answer-file", questions_file(2)).status == 200
    assert call("/answer-file", b"", Content_Length=32_000_001).status == 413


@pytest.mark.parametrize(("token", "status"), [(None, 413), (TOKEN, 401)])
def test_a_refusal_reaches_a_client_that_sends_all_and_then_closes(serve, scripted, token, status):
    call, body = serve(scripted, token=token, file_bytes=1000), bytes(20_000_000)
    for sent in (body, iter([body])):  # with its length, and chunked
        assert call("/answer-file", sent, Connection="close").status == status


def test_the_rest_of_a_refused_body_is_not_awaited_for_ever(serve, scripted):
    call = serve(scripted, json_bytes=10, linger_seconds=0.05)
    with closing(call.send("/answer", b"", Content_Length=11, Connection="close")) as connection:
        assert connection.sock.makefile("rb").read().startswith(b"HTTP/1.1 413")


def test_a_slow_upload_takes_no_place_and_is_given_up(serve, scripted):
    call = serve(scripted, waiting_requests=0)
    slow = call.send("/answer", b"{", Content_Length=2)
    assert call("/answer", WHY).status == 200
    slow.close()
    # The headers alone, since a second write could come after the server has hung up.
    assert serve(scripted, upload_seconds=0.05)("/answer", b"", Content_Length=2).refusal[0] == 408


def test_files_that_are_still_arriving_share_a_limit_that_spares_questions(serve, scripted):
    file = questions_file(20)
    call = serve(scripted, waiting_files=0, file_bytes=len(file), json_bytes=len(file) - 2)
    slow = call.send("/answer-file", file[:-2], Content_Length=len(file))
    until(lambda: call("/answer-file", file).status == 429)
    assert call("/answer", WHY).status == 200
    slow.close()
    until(lambda: call("/answer-file", file).status == 200)


def test_a_full_queue_refuses_while_health_answers(serve, gated):
    call = serve(gated, waiting_requests=1)
    accepted = [call.send("/answer", WHY), call.send("/answer", WHERE)]
    until(lambda: call.service.questions.accepted == 2)
    refused = call("/answer", WHY)
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    assert call("/health").status == 200
    gated.open()
    assert [reply_on(one).json["answer"] for one in accepted] == ["因为那里很安静", "灯塔"]
    assert call("/answer", WHY).status == 200


def test_a_vanished_clients_question_is_never_read(serve, gated):
    call = serve(gated)
    first = call.send("/answer", WHY)
    until(lambda: gated.begun)
    vanished = call.send("/answer", WHERE)
    until(lambda: call.service.questions.accepted == 2)
    vanished.close()
    until(lambda: call.service.questions.accepted == 1)
    assert call("/health").status == 200
    gated.open()
    assert reply_on(first).status == call("/answer", WHY).status == 200
    assert gated.begun == [WHY["question"]] * 2


def test_a_question_takes_its_turn_among_many_claims(serve, gated):
    call = serve(gated, Documents({"海鸥": PASSAGE}))
    many = call.send("/predict", {"instances": [TRUE, FALSE, FALSE]})
    until(lambda: gated.begun)
    one = call.send("/answer", WHY)
    until(lambda: call.service.questions.accepted == 2)
    gated.open()
    assert reply_on(many).status == reply_on(one).status == 200
    assert gated.begun == [TRUE, WHY["question"], FALSE, FALSE]


@pytest.mark.parametrize("headers", [{}, STREAM])
def test_a_file_holds_up_no_question_and_stops_when_its_client_goes(serve, gated, headers):
    call = serve(gated, waiting_files=0)
    running = call.send("/answer-file", questions_file(50), **headers)
    until(lambda: gated.progress)
    assert call("/answer-file", questions_file(1), **headers).status == 429
    question = call.send("/answer", WHY)
    until(lambda: gated.begun)
    running.close()
    until(lambda: not call.service.files.accepted)
    assert call("/health").status == 200
    gated.open()
    until(lambda: gated.files_ended)
    assert gated.progress == [0] and reply_on(question).status == 200


def test_stopping_finishes_what_was_accepted_and_waits_for_no_slow_client(gated):
    service, stop = (
        Service(Limits(workers=1, grace_seconds=0.2, upload_seconds=600)),
        threading.Event(),
    )
    service.served = Served(gated)
    server = Server(service, Access(), 0)

    def run():
        with server:
            stop.wait()

    thread, call = threading.Thread(target=run, daemon=True), Client(server.url)
    thread.start()
    slow, idle = call.send("/answer", b"{", Content_Length=2), call.send("/health")
    idle.getresponse().read()
    accepted = [call.send("/answer", WHY), call.send("/answer", WHERE)]
    file = call.send("/answer-file", questions_file(2))
    until(lambda: (service.questions.accepted, service.files.accepted) == (2, 1))
    stop.set()
    assert idle.sock.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        call("/health")
    thread.join(0.5)  # past the grace, which must not cut work short
    gated.open()
    assert [reply_on(one).json["answer"] for one in accepted] == ["因为那里很安静", "灯塔"]
    assert reply_on(file).json == {"0": "灯塔", "1": "灯塔"}
    thread.join(60)
    assert not thread.is_alive()
    with pytest.raises(ConnectionError):
        reply_on(slow)


def test_the_log_holds_nothing_that_a_client_wrote(serve, scripted, caplog, capfd):
    caplog.set_level(logging.INFO)
    call = serve(scripted)
    unscripted = WHY | {"question": "海鸥的秘密是什么？"}  # a KeyError that quotes it
    assert call("/answer?secret", WHY).status == 200
    assert call("/secret", WHY).status == 404
    assert call("/answer", WHY | {"secret": PASSAGE}).status == 400
    assert call("/answer", unscripted).refusal[0] == 500
    last = call("/answer-file", json.dumps(unscripted), **STREAM).content.splitlines()[-1]
    assert json.loads(last)["detail"].startswith("the service failed")
    until(lambda: "POST /answer-file" in caplog.text)
    logged = caplog.text + "".join(capfd.readouterr())
    assert all(f"POST /answer {status} " in logged for status in (200, 400, 500))
    assert logged.count("failed with KeyError") == 2
    assert "海鸥" not in logged and "secret" not in logged


def test_the_benchmark_counts_each_miss(capsys):
    right, wrong, failed = load.Reply(b"1", 0.1), load.Reply(b"2", 0.1), load.Reply(None, 0.1)
    good = load.Round([right, right], 1.0, [right], 100)
    assert load.report([good, good], [1] * 4, 1.5)
    assert "| 2.00, 75% of `answer_many`'s 2.67 |" in capsys.readouterr().out
    bad = load.Round([wrong, failed], 2.0, [load.Reply(b"", 1.5)], 111)
    assert not load.report([good, bad], [1] * 4, 1.5)
    assert capsys.readouterr().out.count("| NO |") == 5
