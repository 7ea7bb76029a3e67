"""The page on loopback to which an issuer sends the browser back (RFC 8252)."""

import queue
import secrets
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit


class Redirect:
    def __init__(self, state: str) -> None:
        self._answers: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()
        answers = self._answers

        class Page(BaseHTTPRequestHandler):
            timeout = 10

            def do_GET(self) -> None:
                answer = dict(parse_qsl(urlsplit(self.path).query))
                # Any program or web page can call this port. Only the issuer knows the state.
                if not secrets.compare_digest(answer.get("state", "").encode(), state.encode()):
                    self.send_error(404)
                    return
                self.send_response(200)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(b"You can close this page and go back to Fondaco.")
                answers.put(answer)

            def log_message(self, *_arguments: Any) -> None:
                """Silent, since the request line holds the code."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Page)
        self.url = f"http://127.0.0.1:{self._server.server_port}/callback"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def wait(self, page_to_open: str | None, seconds: float) -> dict[str, str] | None:
        """The parameters that the browser brings back, if it comes in time."""
        if page_to_open:
            # With some browsers, the call returns only when they are closed.
            threading.Thread(target=webbrowser.open, args=[page_to_open], daemon=True).start()
        try:
            return self._answers.get(timeout=seconds)
        except queue.Empty:
            return None
