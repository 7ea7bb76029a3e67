"""The outsiders that notifications go to, all on loopback."""

import asyncio
import email
import email.policy
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.smtp import SMTP
from standardwebhooks.webhooks import Webhook


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """Answers with `reply`, as it is. On /hang it says nothing, and on /drip it never finishes."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.requests, self.connections, self.released = [], 0, threading.Event()
        self.answer(204)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self):
        # HTTPServer's own would look up this machine's name.
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def answer(self, status, body="", headers=""):
        self.reply = f"HTTP/1.1 {status} Whatever\r\nContent-Length: {len(body)}\r\n{headers}\r\n{body}".encode()

    def get_request(self):
        self.connections += 1
        return super().get_request()

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply, released = self.server.reply, self.server.released
        self.server.requests.append(Request(self.path, dict(self.headers), body))
        with suppress(OSError):
            if self.path == "/hang":
                released.wait()
            if self.path == "/drip":
                self.wfile.write(b"HTTP/1.1 200 ")
                while not released.wait(0.02):
                    self.wfile.write(b"x")
            self.wfile.write(reply)


class Mail(NamedTuple):
    recipients: list
    message: email.message.EmailMessage


class MailServer:
    """aiosmtpd on a free port. `tls` makes it smtps; other options are aiosmtpd's."""

    def __init__(self, tls=None, **options):
        self.mails = []
        listener = socket.create_server(("127.0.0.1", 0))
        self.port = listener.getsockname()[1]
        self._loop = loop = asyncio.new_event_loop()
        serving = loop.create_server(lambda: SMTP(self, hostname="test", loop=loop, **options), sock=listener, ssl=tls)
        self._server = loop.run_until_complete(serving)
        self._thread = threading.Thread(target=loop.run_forever, daemon=True)
        self._thread.start()

    async def handle_DATA(self, _server, _session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append(Mail(envelope.rcpt_tos, message))
        return "250 OK"

    def code(self, index=0):
        return self.mails[index].message.get_content().split()[-1]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._end_sessions(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _end_sessions(self):
        self._server.close()
        sessions = asyncio.all_tasks() - {asyncio.current_task()}
        for session in sessions:
            session.cancel()
        await asyncio.gather(*sessions, return_exceptions=True)
