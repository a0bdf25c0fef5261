"""An HTTP server on loopback that gives scripted answers and records requests."""

import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HANG_UP = object()
FALL_SILENT = object()
KEEP_ALIVE = object()


@dataclass
class Answer:
    """`parts` are sent one by one: bytes, or one of the three markers above."""

    parts: list
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    json: object
    client_port: int


def plain(body, status=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Answer([data], status, {"content-type": "application/json", **headers})


def failure(status, message="It failed.", *, code=None, type=None, **headers):
    error = {"message": message, "type": type, "param": None, "code": code}
    return plain({"error": error}, status, **headers)


def says(content, finish="stop", usage=(10, 5), **fields):
    """A completion. Content that is not text or None is given as JSON."""
    if content is not None and not isinstance(content, str):
        content = json.dumps(content)
    message = {"role": "assistant", "content": content, **fields}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    if usage:
        body["usage"] = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return plain(body)


def calls(*pairs, **fields):
    tool_calls = [
        {
            "id": f"call_{number}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": given if isinstance(given, str) else json.dumps(given),
            },
        }
        for number, (name, given) in enumerate(pairs, 1)
    ]
    return says(None, "tool_calls", tool_calls=tool_calls, **fields)


def event(data):
    return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def delta(finish=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def stream(*parts):
    return Answer(list(parts), headers={"content-type": "text/event-stream"})


DONE = b"data: [DONE]\n\n"


def streams(*texts):
    return stream(*(delta(content=text) for text in texts), delta("stop"), DONE)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        url = urlsplit(self.path)
        request = Request(
            self.command,
            url.path,
            dict(parse_qsl(url.query)),
            {name.lower(): value for name, value in self.headers.items()},
            json.loads(body) if body else None,
            self.client_address[1],
        )
        self.server.requests.append(request)
        script = self.server.script
        answer = script.popleft() if script else failure(418, "The script has ended.")
        try:
            self.send(answer(request) if callable(answer) else answer)
        except OSError:
            self.close_connection = True

    do_GET = do_POST

    def send(self, answer):
        if isinstance(answer, Answer):
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
        for part in answer.parts + [b""] if isinstance(answer, Answer) else [answer]:
            if part is HANG_UP:
                self.connection.shutdown(socket.SHUT_RDWR)
            elif part is FALL_SILENT:
                self.server.closing.wait()
            elif part is KEEP_ALIVE:
                while not self.server.closing.wait(0.01):
                    self.wfile.write(b"1\r\n\n\r\n")
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.requests = []
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def will(self, *answers):
        """Queue answers; a function is given the request and returns one."""
        self.script.extend(answers)

    @property
    def bodies(self):
        return [each.json for each in self.requests]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
