import json
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from typing import Any, NamedTuple

from tests.scripted import PASSAGE

WHY = {"passage": PASSAGE, "question": "海鸥为什么搬进灯塔？"}
WHERE = {"passage": PASSAGE, "question": "海鸥搬进了哪里？"}
FALSE, TRUE = "海鸥搬进了山洞。", "海鸥住在灯塔。"
MARKUP = "<img src=x onerror=console.log(1)>"
MORE_SCRIPT = {
    TRUE: {"SUPPORTS": 0.75, "REFUTES": 0.25},
    f"{MARKUP}是谁？": {"<b>𠮷</b>": 0.6, "<i>猫": 0.4},
    "海鸥请了谁？": {
        "螃蟹、海星": 0.5,
        "螃蟹": 0.2,
        "海星和乌龟": 0.15,
        "它请螃蟹、海星": 0.1,
        "大家": 0.041,
        "春天": 0.009,
    },
    "海鸥几点起床？": {"1": 0.6, "12": 0.395, "7": 0.005},
    "海鸥会唱歌。": {"NOT ENOUGH INFO": 0.8, "REFUTES": 0.2},
}
TOKEN = "a-token-for-these-tests"


def questions_file(count):
    return f"{json.dumps(WHERE)}\n".encode() * count


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Reply(NamedTuple):
    status: int
    headers: Any
    content: bytes

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def refusal(self):
        return self.status, self.json["detail"]


def reply_on(connection):
    with closing(connection):
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())


class Client(NamedTuple):
    url: str
    service: Any = None

    def send(self, path, body=None, **headers):
        """Send a request, and leave its reply unread. A dict goes as JSON."""
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content_Type": "application/json", **headers}
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        return connection

    def __call__(self, path, body=None, **headers):
        return reply_on(self.send(path, body, **headers))


class Gated:
    """A reader that works only as far as the test lets it, a question at a time."""

    def __init__(self, reader):
        self._reader, self.name, self.tasks = reader, reader.name, reader.tasks
        self.begun, self.progress, self.files_ended = [], [], 0
        self._steps = threading.Semaphore(0)

    def open(self, steps=10_000):
        self._steps.release(steps)

    def answer(self, passage, question, **options):
        self.begun.append(question)
        self._steps.acquire()
        return self._reader.answer(passage, question, **options)

    def verify(self, claim, documents):
        self.begun.append(claim)
        self._steps.acquire()
        return self._reader.verify(claim, documents)

    def answer_file(self, content, *, on_progress, **options):
        def step(done, total):
            on_progress(done, total)
            self.progress.append(done)
            self._steps.acquire()

        try:
            return self._reader.answer_file(content, on_progress=step, **options)
        finally:
            self.files_ended += 1
