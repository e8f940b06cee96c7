"""A bad network in front of a real server on loopback."""

import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.behind = "127.0.0.1", urlsplit(url).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.bytes_a_second, self.is_silent = float("inf"), False
        self.refusal, self.refusals_left = b"", 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_bind(self):
        """With loopback's wide window, a slow reader would seem to stop for long spells."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16384)
        super().server_bind()

    def refuse(self, times, status, code, more=""):
        """Answers small requests as S3 does."""
        body = f'<?xml version="1.0"?>\n<Error><Code>{code}</Code>{more}</Error>'
        head = f"HTTP/1.1 {status} No\r\nContent-Length: {len(body)}\r\nConnection: close"
        self.refusal, self.refusals_left = f"{head}\r\n\r\n{body}".encode(), times

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.behind) as behind:
            threading.Thread(target=self.carry, args=(behind, self.request), daemon=True).start()
            self.carry(self.request, behind)

    def carry(self, source, target):
        relay = self.server
        with suppress(OSError):
            while piece := source.recv(16384):
                if relay.refusals_left and source is self.request:
                    if piece.startswith((b"GET /", b"PUT /", b"POST /", b"DELETE /")):
                        relay.refusals_left -= 1
                    source.sendall(relay.refusal)
                    while source.recv(16384):
                        pass
                elif not relay.is_silent:
                    time.sleep(len(piece) / relay.bytes_a_second)
                    target.sendall(piece)
            target.shutdown(socket.SHUT_RDWR)
