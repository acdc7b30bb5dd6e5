"""Hosts, origins and the token, on the tests' own servers."""

import json

import pytest

from tests.service.helpers import TOKEN, WHY


def test_only_its_own_host_and_origin_are_served(serve, scripted):
    call = serve(scripted)
    for host in ("localhost", "LOCALHOST:9000", "127.0.0.1:80", "[::1]:8000"):
        assert call("/answer", WHY, Host=host, Origin=f"http://{host}").status == 200
    for host in ("", "other.test", "localhost.other.test", "127.0.0.1.other.test", "localhost:1@x"):
        for path, body in (("/answer", WHY), ("/health", None)):
            status, cause = call(path, body, Host=host).refusal
            assert status == 403 and "Host" in cause
    for origin in ("null", "http://other.test", "http://127.0.0.1:1", f"{call.url}.other.test"):
        status, cause = call("/answer", WHY, Origin=origin).refusal
        assert status == 403 and "Origin" in cause
    assert call("/predict", {}, Origin="null").json["result"] == "error"


def test_every_route_but_the_pages_needs_the_token(serve, scripted):
    call = serve(scripted, token=TOKEN)
    for path in call("/openapi.json").json["paths"]:
        reply = call(path, None if path == "/health" else WHY)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    for wrong in ("", "Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN):
        assert call("/answer", WHY, Authorization=wrong).status == 401
    assert call("/answer", WHY, Authorization=f"Bearer {TOKEN}").status == 200
    assert [call(path).status for path in ("/", "/page/main.js", "/docs")] == [200] * 3


def test_the_token_stands_in_for_the_host_and_the_origin(serve, scripted):
    call, bearer = serve(scripted, token=TOKEN), {"Authorization": f"Bearer {TOKEN}"}
    for named in ({"Host": "school.test"}, {"Origin": "https://school.test"}):
        assert call("/answer", WHY, **named).status == 401
        assert call("/answer", WHY, **named, **bearer).status == 200


@pytest.mark.parametrize("token", [None, TOKEN])
def test_a_page_of_another_origin_gets_no_work_done(browser, serve, gated, token):
    other, client = serve(None), serve(gated, token=token)
    gated.open()
    send = """([url, body, token]) => Promise.all([
      { mode: "no-cors" },
      { headers: { "Content-Type": "application/json", Authorization: `Bearer ${token}` } },
    ].map((options) => fetch(url, { method: "POST", body, ...options })
      .then((response) => response.type, () => "blocked")))"""
    with browser.new_context(bypass_csp=True) as context:
        page = context.new_page()
        page.goto(f"{other.url}/health")
        ends = page.evaluate(send, [f"{client.url}/answer-file", json.dumps(WHY), TOKEN])
    assert ends == ["opaque", "blocked"] and not gated.files_ended


@pytest.mark.parametrize("path", ["/", "/health", "/missing"])
def test_a_browser_may_load_nothing_from_elsewhere(serve, scripted, path):
    policy = serve(scripted)(path).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';") and "frame-ancestors 'none'" in policy
