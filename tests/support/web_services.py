"""Stand-ins for the chat services and for a webhook, which enforce the services' documented signatures and limits."""

import base64
import hashlib
import hmac
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "t0ken5ecretOfTheUrl"
SECRET = "SECsigning+Key/9"
PATHS = {
    "dingtalk": f"/robot/send?access_token={TOKEN}",
    "wecom": f"/cgi-bin/webhook/send?key={TOKEN}",
    "feishu": f"/open-apis/bot/v2/hook/{TOKEN}",
    "slack": f"/services/T000/B000/{TOKEN}",
    "webhook": f"/hooks/{TOKEN}",
}
SKEW = 3600
HANG = "hang"


@dataclass
class Answer:
    status: int = 200
    body: object = ""
    headers: tuple = ()


class RefusedError(Exception):
    pass


@dataclass
class Message:
    service: str
    text: str
    body: dict
    headers: dict
    time: float


def signature(key, message):
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), hashlib.sha256)).decode()


def require(condition, body, status=200, headers=()):
    if not condition:
        raise RefusedError(Answer(status, body, headers))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.services.answer(
            self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))
        )
        if answer is None:
            return
        body = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        self.send_response(answer.status)
        for name, value in (*answer.headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class WebServices:
    """One server for them all. Until `up` is called, it holds its port and refuses connections."""

    def __init__(self, tls=None):
        self.secret = None
        self.keyword = ""
        self.faults = []  # Each request takes the first, if there is one, for its answer.
        self.attempts = []
        self.accepted = []
        self.refused = []
        self._tls = tls
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.services = self
        self._server.server_bind()
        self._is_up = False

    def up(self):
        self._server.server_activate()
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self._is_up = True
        return self

    def close(self):
        self._closing.set()
        if self._is_up:
            self._server.shutdown()
        self._server.server_close()

    @property
    def port(self):
        return self._server.server_address[1]

    def url(self, service="webhook"):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}{PATHS[service]}"

    def texts(self, service):
        return [message.text for message in self.accepted if message.service == service]

    def posts(self):
        """What the webhook has accepted."""
        return [message.body for message in self.accepted if message.service == "webhook"]

    def stages(self):
        return [(post["stage"], post["level"]) for post in self.posts()]

    def answer(self, target, headers, raw):
        place = urlsplit(target)
        service = next((name for name, path in PATHS.items() if urlsplit(path).path == place.path), None)
        if service is None:
            return Answer(404, f"Cannot POST {target}")
        query = {name: value for name, (value,) in parse_qs(place.query).items()}
        message = Message(service, "", json.loads(raw.decode()), headers, time.monotonic())
        with self._lock:
            self.attempts.append(message)
            fault = self.faults.pop(0) if self.faults else None
            if fault is None:
                try:
                    require(headers["Content-Type"].startswith("application/json"), "not JSON", 415)
                    answer = getattr(self, f"_{service}")(message, query, raw)
                except RefusedError as refusal:
                    self.refused.append(refusal.args[0])
                    return refusal.args[0]
                self.accepted.append(message)
                return Answer(body=answer)
        if fault == HANG:
            self._closing.wait()
            return None
        return fault

    def _within_rate(self, message, count, window):
        recent = [each for each in self.attempts if message.time - each.time < window]
        return sum(each.service == message.service for each in recent) <= count

    def _dingtalk(self, message, query, raw):
        require(query["access_token"] == TOKEN, {"errcode": 300001, "errmsg": "token is not exist"})
        require(len(raw) <= 20_000, {"errcode": 460101, "errmsg": "message too long"})
        require(self._within_rate(message, 20, 60), {"errcode": 410100, "errmsg": "send too fast"})
        if self.secret:
            stamp = query.get("timestamp", "0")
            is_signed = query.get("sign") == signature(self.secret, f"{stamp}\n{self.secret}")
            is_timely = abs(int(stamp) / 1000 - time.time()) < SKEW
            require(is_signed and is_timely, {"errcode": 310000, "errmsg": "sign not match"})
        require(message.body.keys() == {"msgtype", "text"}, {"errcode": 400105, "errmsg": "bad type"})
        message.text = message.body["text"]["content"]
        require(self.keyword in message.text, {"errcode": 310000, "errmsg": "keywords not in content"})
        return {"errcode": 0, "errmsg": "ok"}

    def _wecom(self, message, query, _):
        require(query["key"] == TOKEN, {"errcode": 93000, "errmsg": f"invalid webhook url, key={query['key']}"})
        require(self._within_rate(message, 20, 60), {"errcode": 45009, "errmsg": "api freq out of limit"})
        require(message.body["msgtype"] == "text", {"errcode": 40008, "errmsg": "invalid message type"})
        message.text = message.body["text"]["content"]
        require(len(message.text.encode()) <= 2048, {"errcode": 40058, "errmsg": "content exceed max length"})
        return {"errcode": 0, "errmsg": "ok"}

    def _feishu(self, message, _, raw):
        body = message.body
        require(len(raw) <= 20_000 and body["msg_type"] == "text", {"code": 9499, "msg": "Bad Request"})
        is_slow_enough = self._within_rate(message, 5, 1) and self._within_rate(message, 100, 60)
        require(is_slow_enough, {"code": 11232, "msg": "frequency limited"})
        if self.secret:
            stamp = body.get("timestamp", "0")
            is_signed = body.get("sign") == signature(stamp + "\n" + self.secret, "")
            require(is_signed and abs(int(stamp) - time.time()) < SKEW, {"code": 19021, "msg": "sign match fail"})
        message.text = body["content"]["text"]
        require(self.keyword in message.text, {"code": 19024, "msg": "Key Words Not Found"})
        return {"code": 0, "msg": "success", "data": {}}

    def _slack(self, message, *_):
        require(self._within_rate(message, 1, 1), "rate_limited", 429, (("Retry-After", 1),))
        message.text = message.body["text"]
        require(0 < len(message.text) <= 4000, "invalid_payload", 400)
        return "ok"

    def _webhook(self, message, _, raw):
        if self.secret:
            signed = message.headers.get("X-Oomcast-Timestamp", "").encode() + b"." + raw
            expected = "sha256=" + hmac.digest(self.secret.encode(), signed, hashlib.sha256).hex()
            require(message.headers.get("X-Oomcast-Signature") == expected, "bad signature", 401)
        message.text = message.body.get("text", "")
        return ""
