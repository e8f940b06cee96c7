"""A connection to a test's own server that can be lost."""

import socket
import threading
from contextlib import suppress


class Relay:
    """While `down` is set nothing passes. It sets itself on the answer to a `fatal` request."""

    def __init__(self, server):
        self.port, self.down, self.fatal, self.ends = server.port, False, None, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ends.append(self.listener)
        self.cut()
        for end in self.ends:
            end.close()

    def cut(self):
        self.down, self.fatal = True, None
        _hang_up(*self.ends)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self.listener.accept()[0], socket.socket()
                far.connect(("127.0.0.1", self.port))
                self.ends += [near, far]
                doomed = set()
                for way in (near, far), (far, near):
                    threading.Thread(target=self._pass, args=(*way, doomed), daemon=True).start()

    def _pass(self, source, sink, doomed):
        with suppress(OSError):
            while (piece := source.recv(2**16)) and not self.down:
                if source in doomed:
                    self.cut()
                elif self.fatal and piece.startswith(self.fatal):
                    doomed.add(sink)
                sink.sendall(piece)
        _hang_up(source, sink)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
