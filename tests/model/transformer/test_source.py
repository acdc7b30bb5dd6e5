"""Downloads, from a mirror on this machine."""

import base64
import hashlib
import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from email.utils import formatdate
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

from cmrc.model.folder import open_model
from cmrc.model.transformer import hub
from cmrc.model.transformer.checkpoints import CONFIG, INDEX, TOKENIZER, WEIGHTS
from cmrc.model.transformer.source import EncoderSource, EncoderUnavailableError, identify, locate
from cmrc.support.errors import InputError
from tests.helpers import ROOT
from tests.model.transformer.mirror import COMMIT, running_mirror, running_proxy
from tests.service.helpers import until

FILES = {
    CONFIG: b'{"model_type": "xlm-roberta"}',
    TOKENIZER: b'{"model": {}}',
    WEIGHTS: bytes(range(250)) * 4,
}
CHECKSUMS = {name: hashlib.sha256(data).hexdigest() for name, data in FILES.items()}
PUBLIC = "FacebookAI/xlm-roberta-large"
# Notes every port that Python connects to. Xet's own client would not show, so it must not load.
SCRIPT = """import sys
places = set()
sys.addaudithook(lambda event, args: event == "socket.connect" and places.add(args[1][1]))
from cmrc.model.transformer.source import identify
source, folder = identify("someone/tiny")
print(source.revision, sorted(source.sha256), sorted(places), "hf_xet" in sys.modules)
"""


@pytest.fixture
def point_at(monkeypatch):
    """huggingface_hub reads its variables only once, so its constants are set too."""

    def point(url):
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    return point


@pytest.fixture
def mirror(tmp_path, monkeypatch, point_at):
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    settings = {"CACHE": str(tmp_path / "hub"), "OFFLINE": False, "ETAG_TIMEOUT": 10}
    settings |= {"DISABLE_XET": False, "DISABLE_TELEMETRY": True, "DISABLE_IMPLICIT_TOKEN": False}
    for name, value in settings.items():
        monkeypatch.setattr(constants, f"HF_HUB_{name}", value)
    huggingface_hub.close_session()
    with running_mirror(FILES) as server:
        point_at(server.url)
        yield server
    huggingface_hub.close_session()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(hub, "time", SimpleNamespace(sleep=taken.append, time=time.time))
    return taken


def fetched(repository=PUBLIC):
    folder = locate(EncoderSource(repository, COMMIT, CHECKSUMS), None)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def ranges(mirror, name=WEIGHTS):
    return [r.headers["Range"] for r in mirror.requests if r[:2] == ("GET", name)]


def python(script):
    return subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE)


def test_only_the_mirror_is_contacted_and_its_copy_then_loads_offline(mirror, monkeypatch):
    printed = python(SCRIPT).communicate()[0].decode()
    assert printed == f"{COMMIT} {sorted(FILES)} [{mirror.server_port}] False\n"
    mirror.requests.clear()
    assert fetched("someone/tiny") == FILES
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert identify("someone/tiny")[0] == EncoderSource("someone/tiny", COMMIT, CHECKSUMS)
    assert not mirror.requests


@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_a_busy_mirror_is_asked_again_when_it_says(mirror, pauses, method):
    date = formatdate(time.time() + 100, usegmt=True)
    mirror.faults[method, CONFIG] = [
        {"status": 503},
        {"status": 429, "headers": {"Retry-After": 40}},
        {"status": 503, "headers": {"Retry-After": date}},
        {"status": 502, "headers": {"Retry-After": "soon"}},
    ]
    assert fetched() == FILES
    assert pauses == [1, 40, pytest.approx(100, abs=20), 8]


@pytest.mark.parametrize(
    ("fault", "waits", "reason"),
    [
        ({"status": 503}, [1, 2, 4, 8, 16], "answered 503 Service Unavailable"),
        ({"status": 429, "headers": {"Retry-After": 86400}}, [], "left for 86,400 seconds"),
        ({"status": 404}, [], "answered 404"),
    ],
)
def test_a_mirror_that_stays_busy_is_given_up(mirror, pauses, fault, waits, reason):
    mirror.faults["HEAD", CONFIG] = [fault] * 9
    with pytest.raises(EncoderUnavailableError, match=reason):
        fetched()
    assert pauses == waits


def test_a_slow_reply_is_awaited_for_as_long_as_the_user_says(mirror, monkeypatch):
    monkeypatch.setattr(hub, "_CONNECT_SECONDS", 0.1)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "set")
    mirror.faults["HEAD", CONFIG] = [{"delay": 60}] * 2 + [{"delay": 0.3}]
    with pytest.raises(EncoderUnavailableError, match="no reply in time; HF_HUB_ETAG_TIMEOUT"):
        fetched()
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert fetched() == FILES and not mirror.faults["HEAD", CONFIG]


def test_by_default_a_slow_mirror_gets_longer_the_second_time(mirror, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
    mirror.faults["HEAD", CONFIG] = [{"delay": 0.3}] * 2
    assert fetched() == FILES


@pytest.mark.parametrize("drops_packets", [False, True])
def test_with_no_network_nothing_is_awaited(mirror, point_at, pauses, monkeypatch, drops_packets):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(hub, "_CONNECT_SECONDS", 0.1)
    with socket.socket() as dead, ExitStack() as stack:
        dead.bind(("127.0.0.1", 0))
        if drops_packets:
            if sys.platform != "linux":
                pytest.skip("only Linux is known to drop connections beyond a full backlog")
            dead.listen(0)
            stack.enter_context(socket.create_connection(dead.getsockname()))
        point_at(f"http://127.0.0.1:{dead.getsockname()[1]}")
        reason = "no connection could be made" if drops_packets else "refused"
        with pytest.raises(EncoderUnavailableError, match=f"{reason}.*HF_ENDPOINT"):
            fetched()
    assert not pauses


def test_a_download_goes_on_for_as_long_as_each_try_brings_more(mirror, pauses):
    mirror.faults["GET", WEIGHTS] = [{"cut": 100}] * 8
    assert fetched() == FILES and pauses == [1] * 8
    assert ranges(mirror) == [None, *(f"bytes={start}-" for start in range(100, 900, 100))]


def test_a_killed_download_is_resumed_and_leaves_nothing(mirror, tmp_path, capsys):
    mirror.faults["GET", WEIGHTS] = [{"cut": 400, "stalls": True}]
    with python(SCRIPT) as run:
        until(lambda: any(path.stat().st_size == 400 for path in tmp_path.rglob("*.incomplete")))
        run.kill()
    (partial,) = tmp_path.rglob("*.incomplete")
    partial.with_suffix(".0123abcd.incomplete").write_bytes(b"left by huggingface_hub")
    assert fetched("someone/tiny") == FILES and ranges(mirror) == [None, "bytes=400-"]
    assert "MB are here" in capsys.readouterr().err and not list(tmp_path.rglob("*.incomplete"))


@pytest.mark.parametrize(
    ("faults", "asked"),
    [
        ([{"cut": 400}, {"ignores_range": True}], [None, "bytes=400-"]),
        ([{"cut": 400, "garbles": True}], [None, "bytes=400-", None]),
        ([{"garbles": True}], [None, None]),
    ],
)
def test_what_arrives_wrong_is_not_kept(mirror, faults, asked):
    mirror.faults["GET", WEIGHTS] = faults
    assert fetched() == FILES and ranges(mirror) == asked


def test_a_bad_mirror_does_not_spoil_the_run_after_it(mirror):
    mirror.faults["GET", WEIGHTS] = [{"garbles": True}] * 2
    with pytest.raises(EncoderUnavailableError, match="arrived damaged twice"):
        fetched()
    mirror.files[WEIGHTS] = b"another model"
    for _ in range(2):
        with pytest.raises(EncoderUnavailableError, match="not the file that this model was"):
            fetched()
    mirror.files = FILES
    assert fetched() == FILES and len(ranges(mirror)) == 4


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("is_linked", [True, False])
def test_a_damaged_file_in_the_cache_is_fetched_again(mirror, name, is_linked, capsys):
    source, folder = identify(PUBLIC)
    if not is_linked:  # as on a disk that has no links
        (folder / name).unlink()
    (folder / name).write_bytes(FILES[name][::-1])
    assert fetched() == FILES and capsys.readouterr().err.count(f"{name}: is damaged") == 1
    (folder / name).write_bytes(FILES[name][:9])
    assert identify(PUBLIC)[0] == source  # with no model to know the checksums
    assert all(len(ranges(mirror, other)) == 1 for other in FILES if other != name)


def test_a_users_own_folder_is_never_repaired(mirror, tmp_path):
    for name, data in (FILES | {WEIGHTS: b"theirs"}).items():
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match="is not the file that this model was trained on"):
        locate(EncoderSource(PUBLIC, COMMIT, CHECKSUMS), tmp_path)
    assert (tmp_path / WEIGHTS).read_bytes() == b"theirs" and not mirror.requests


def test_shards_are_fetched_and_pickles_are_not(mirror):
    mirror.files["pytorch_model.bin"] = mirror.files.pop(WEIGHTS)
    with pytest.raises(InputError, match=r"only as pytorch_model\.bin\. Convert"):
        identify("someone/tiny")
    shards = {"a.safetensors": b"a", "b.safetensors": b"b"}
    mirror.files |= {INDEX: json.dumps({"weight_map": {n: n for n in shards}}).encode(), **shards}
    source, folder = identify("someone/tiny")
    assert set(source.sha256) == {CONFIG, TOKENIZER, *shards}
    (folder / INDEX).write_bytes(b"damaged")
    assert locate(source, None) == folder and not ranges(mirror, "pytorch_model.bin")


def test_two_runs_at_once_download_once(mirror):
    mirror.faults["GET", WEIGHTS] = [{"delay": 0.3}]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fetched, [PUBLIC] * 2)) == [FILES] * 2
    assert ranges(mirror) == [None]


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_a_socks_proxy_is_used(mirror, monkeypatch, scheme):
    with running_proxy(mirror.server_address) as proxy:
        monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        assert fetched() == FILES
    assert len(proxy.requests) == len(mirror.requests)


@pytest.mark.parametrize("system", ["large", "full"])
def test_no_mirror_gets_the_token_for_a_shipped_encoder(mirror, system):
    mirror.login = "Bearer hf_secret"
    with pytest.raises(EncoderUnavailableError, match="is not sent HF_TOKEN"):
        locate(open_model(system).encoder_source, None)
    assert [request.headers["Authorization"] for request in mirror.requests] == [None]


def test_a_mirror_gets_the_token_only_for_a_repository_that_needs_it(mirror):
    assert fetched("someone/open") == FILES
    assert not any(request.headers["Authorization"] for request in mirror.requests)
    mirror.login = "Bearer hf_secret"
    assert fetched("someone/private") == FILES


def test_a_mirrors_own_login_is_sent_and_never_shown(mirror, point_at, capsys):
    point_at(mirror.url.replace("//", "//me:sesame@"))
    mirror.login = f"Basic {base64.b64encode(b'me:sesame').decode()}"
    mirror.faults["GET", WEIGHTS] = [{"status": 503}, {"status": 410}]
    with pytest.raises(EncoderUnavailableError, match="410") as failure:
        fetched()
    assert fetched() == FILES and "sesame" not in f"{failure.value}{capsys.readouterr()}"
