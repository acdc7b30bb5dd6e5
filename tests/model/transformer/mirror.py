"""A mirror of the hub and a SOCKS proxy, on loopback, that fail as a test tells them to."""

import hashlib
import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any, NamedTuple

COMMIT = "c" * 40


class Request(NamedTuple):
    method: str
    name: str
    headers: Any


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files`, and passes on Xet's headers as real mirrors do.

    `server.faults` lists, by method and name, what to do to the next such requests.
    """

    def do_HEAD(self):
        server, name = self.server, self.path.rpartition("/")[2]
        server.requests.append(Request(self.command, name, self.headers))
        faults = server.faults.get((self.command, name))
        fault = faults.pop(0) if faults else {}
        server.ended.wait(fault.get("delay", 0))
        data = server.files.get(name)
        if server.login and self.headers["Authorization"] != server.login:
            return self._reply(401, {})
        if "status" in fault:
            return self._reply(fault["status"], fault.get("headers", {}))
        if data is None:
            return self._reply(404, {"X-Error-Code": "EntryNotFound"})
        digest = hashlib.sha256(data).hexdigest()
        blob = hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
        headers = {"ETag": f'"{blob if name.endswith(".json") else digest}"', "X-Xet-Hash": digest}
        headers["X-Xet-Refresh-Route"] = f"http://{self.headers['Host']}/xet"
        start = 0
        if self.headers["Range"] and not fault.get("ignores_range"):
            start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        body = data[::-1] if fault.get("garbles") else data
        self._reply(206 if start else 200, headers, body[start:], fault.get("cut"))
        if fault.get("stalls"):
            server.ended.wait()

    do_GET = do_HEAD

    def _reply(self, status, headers, body=b"", cut=None):
        with suppress(ConnectionError):  # the client has given up
            self.send_response(status)
            stated = {"X-Repo-Commit": COMMIT, "Content-Length": len(body), **headers}
            for name, value in stated.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body[:cut] if self.command == "GET" else b"")

    def log_message(self, *_):
        pass


class Socks(StreamRequestHandler):
    """SOCKS 5 with no login. Whatever is asked for, it leads to `server.target`."""

    rbufsize = 0

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.requests.append(self.rfile.read(512))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as target, suppress(ConnectionError):
            other = {target: self.connection, self.connection: target}
            while data := (source := select.select(other, [], [])[0][0]).recv(1 << 16):
                other[source].sendall(data)


@contextmanager
def _running(server, **state):
    vars(server).update(state, requests=[], ended=threading.Event(), daemon_threads=True)
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


def running_mirror(files):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    url = f"http://127.0.0.1:{server.server_port}"
    return _running(server, files=dict(files), faults={}, login=None, url=url)


def running_proxy(target):
    return _running(ThreadingTCPServer(("127.0.0.1", 0), Socks), target=target)
