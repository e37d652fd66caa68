"""Real servers on the loopback interface: SMTP, Alertmanager and an HTTPS proxy."""

import contextlib
import email
import email.policy
import json
import os
import random
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import urllib.request

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from harness import wait_for

USER, PASSWORD = "bot@example.com", "pa55/w0rd of the bot"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def own_ports():
    """Ports below Linux's ephemeral range, which no other pytest worker uses."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(20000 + worker, 32768, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    return random.sample(ports, len(ports))


UNUSED_PORTS = own_ports()


def free_port():
    """A port that no other test takes, even while its server is not yet up or is down."""
    while True:
        port = UNUSED_PORTS.pop()
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Authority:
    """A private CA, and a certificate of its own for 127.0.0.1."""

    def __init__(self, folder):
        def issue(name, *more):
            key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
            command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)

        issue("ca")
        issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
        self.file = folder / "ca.pem"
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(folder / "server.pem", folder / "server.key")


class MailServer:
    """`security` is `starttls`, `tls` or `none`. The first two require a login. Only example.com has mailboxes."""

    def __init__(self, authority, security):
        self.mails = []
        self.recipients = []
        self.greylisted = set()
        self.port = free_port()
        login = {"authenticator": self._authenticate}
        options = {
            "starttls": login | {"tls_context": authority.context, "require_starttls": True},
            "tls": login | {"ssl_context": authority.context, "auth_require_tls": False},
            "none": {},
        }[security]
        self._wants_login = security != "none"
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60, **options)
        self._controller.start()

    def close(self):
        self._controller.stop()

    @staticmethod
    def _authenticate(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=(given.login.decode(), given.password.decode()) == (USER, PASSWORD), handled=False)

    async def handle_RCPT(self, _server, session, envelope, address, _options):
        if self._wants_login and not session.authenticated:
            return "530 Log in first"
        if not address.endswith("@example.com"):
            return "550 No such mailbox"
        if address in self.greylisted:
            return "451 Greylisted"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        assert envelope.content.isascii()
        self.recipients.append(envelope.rcpt_tos)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Alertmanager:
    """It passes its notifications on to `receiver` at once."""

    def __init__(self, folder, receiver):
        route = {"receiver": "test", "group_by": ["..."], "group_wait": "0s", "group_interval": "200ms"}
        receivers = [{"name": "test", "webhook_configs": [{"url": receiver}]}]
        config = folder / "alertmanager.yml"
        config.write_text(json.dumps({"route": route, "receivers": receivers}))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        flags = [f"--config.file={config}", f"--storage.path={folder / 'data'}", f"--web.listen-address={address}"]
        self._process = subprocess.Popen(
            ["prometheus-alertmanager", *flags, "--cluster.listen-address="], env={"PATH": "/usr/bin:/usr/local/bin"}
        )
        wait_for(self._is_ready)

    def close(self):
        self._process.kill()
        self._process.wait()

    def firing(self):
        with DIRECT.open(f"{self.url}/api/v2/alerts") as response:
            return json.load(response)

    def _is_ready(self):
        assert self._process.poll() is None
        with contextlib.suppress(OSError):
            return self.firing() == []


class Tunnel(socketserver.StreamRequestHandler):
    def handle(self):
        head = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
        self.server.heads.append(head)
        # Whatever the host's name, the tunnel ends on this machine.
        port = int(head[0].split()[1].rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Tunnel)
        self.heads = []
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
