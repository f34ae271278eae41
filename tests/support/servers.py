"""Small HTTP servers on loopback: a token endpoint, and a gate in front of a schema registry."""

import base64
import json
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote_plus

from deploy.kafka.node import HOST


@contextmanager
def serving(answer):
    """`answer` takes the path, the login as a pair or None, and the body. It gives a status and some JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            header = self.headers.get("Authorization")
            login = header and tuple(base64.b64decode(header.split()[1]).decode().split(":", 1))
            status, value = answer(
                self.path, login, self.rfile.read(int(self.headers.get("Content-Length", 0)))
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def ask(url, method="GET", **headers):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(url, method=method, headers=headers), timeout=10) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, None


class TokenIssuer:
    """Gives the unsigned JWTs that Kafka's default validator takes."""

    def __init__(self, secret, seconds):
        self.secret, self.seconds, self.issued, self.is_up = secret, seconds, [], True

    def __call__(self, path, login, body):
        form = parse_qs(body.decode())
        if not self.is_up:
            return 503, {}
        if form["grant_type"] != ["client_credentials"] or unquote_plus(login[1]) != self.secret:
            return 401, {"error": "invalid_client", "error_description": f"{login[1]} is wrong"}
        claims = {"sub": login[0], "exp": time.time() + self.seconds, "scope": form.get("scope", [])}
        parts = (
            base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=")
            for each in ({"alg": "none"}, claims)
        )
        self.issued.append(".".join(parts) + ".")
        return 200, {"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.seconds}


class RegistryGate:
    """Adds what Apicurio 2 lacks: a login, an outage, and schemas by GUID."""

    def __init__(self, url, login=None):
        self.url, self.login, self.is_up, self.ids_by_guid = url, login, True, {}

    def __call__(self, path, login, _):
        if not self.is_up or login != self.login:
            return 401 if self.is_up else 503, {}
        if number := self.ids_by_guid.get(path.removeprefix("/schemas/guids/")):
            path = f"/schemas/ids/{number}"
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                self.url + path
            ) as response:
                return 200, json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)
