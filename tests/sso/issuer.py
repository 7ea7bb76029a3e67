"""A small issuer on loopback, which signs whatever a test asks for and speaks the device and code flows."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwk, jwt

CLIENT_ID = "fondaco-cli"


def new_key(kid=None):
    return jwk.ECKey.generate_key("P-256", {"kid": kid or secrets.token_hex(4)})


class LocalIssuer:
    def __init__(self):
        self.keys = [new_key()]
        self.requests = []
        self.configuration = {}
        self.device_errors = ["authorization_pending"]
        self.allows_device_flow = True
        self.gives_id_tokens = True
        self.is_down = False
        self.answering = threading.Event()
        self.answering.set()
        self.refresh_token = None
        self._authorization = {}
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                form = url.query or self.rfile.read(int(self.headers.get("content-length", 0))).decode()
                status, answer = issuer._answer(url.path, dict(parse_qsl(form)))
                self.send_response(status)
                if status == 302:
                    self.send_header("Location", answer)
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

            do_POST = do_GET

            def log_message(self, *_arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def claims(self, sub="analyst", **changes):
        """A claim that is None is left out."""
        usual = {"iss": self.url, "aud": CLIENT_ID, "sub": sub, "email": f"{sub}@example.org"}
        claims = {**usual, "exp": int(time.time()) + 86_400, "jti": secrets.token_hex(4), **changes}
        return {name: value for name, value in claims.items() if value is not None}

    def token(self, sub="analyst", key=None, **changes):
        key = key or self.keys[-1]
        return jwt.encode({"alg": "ES256", "kid": key.kid}, self.claims(sub, **changes), key)

    def asked(self, path):
        return [form for asked_path, form in self.requests if asked_path == path]

    def _answer(self, path, form):
        self.requests.append((path, form))
        self.answering.wait()
        if self.is_down:
            return 503, {}
        match path:
            case "/.well-known/openid-configuration":
                names = {"token": "token", "authorization": "authorize", "device_authorization": "device"}
                endpoints = {f"{name}_endpoint": f"{self.url}/{page}" for name, page in names.items()}
                return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints, **self.configuration}
            case "/keys":
                return 200, {"keys": [key.as_dict(private=False) for key in self.keys]}
            case "/device" if self.allows_device_flow:
                self._authorization = form
                codes = {"device_code": "the-device", "user_code": "WXYZ-1234", "expires_in": 600, "interval": 0}
                return 200, {**codes, "verification_uri": f"{self.url}/activate"}
            case "/authorize":
                self._authorization = form
                return 302, f"{form['redirect_uri']}?{urlencode({'code': 'the-code', 'state': form['state']})}"
            case "/token" if form.get("client_id") == CLIENT_ID:
                return self._grant(form)
        return 400, {"error": "unauthorized_client"}

    def _grant(self, form):
        match form["grant_type"]:
            case "refresh_token":
                is_good = form["refresh_token"] == self.refresh_token
            case "authorization_code":
                is_good = create_s256_code_challenge(form["code_verifier"]) == self._authorization["code_challenge"]
            case _ if self.device_errors:
                return 400, {"error": self.device_errors.pop(0)}
            case _:
                is_good = form["device_code"] == "the-device"
        if not is_good:
            return 400, {"error": "invalid_grant"}
        self.refresh_token = secrets.token_hex(8)
        audience = self._authorization.get("audience")
        return 200, {
            "token_type": "Bearer",
            "id_token": self.token() if self.gives_id_tokens else None,
            "access_token": self.token(aud=audience) if audience else "opaque",
            "refresh_token": self.refresh_token,
        }
