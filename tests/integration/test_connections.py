"""The connection's own timers, on a bare application with short ones."""

import socket
import threading
import time
from functools import partial

import uvicorn
from starlette.responses import PlainTextResponse

from bunrui.api.connections import ImpatientProtocol
from tests.server import eventually, free_port

REQUEST = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0\r\n\r\n"


def test_an_idle_connection_is_no_stall_but_is_closed_in_the_end():
    protocol, port = partial(ImpatientProtocol, stall_seconds=0.5), free_port()
    options = {"timeout_keep_alive": 3, "lifespan": "off", "log_config": None}
    app = PlainTextResponse("done")
    server = uvicorn.Server(uvicorn.Config(app, port=port, http=protocol, **options))
    (thread := threading.Thread(target=server.run)).start()
    try:
        eventually(lambda: server.started)
        with socket.create_connection(("127.0.0.1", port), 60) as made:
            for requests, pause in [(2, 1.2), (1, 0)]:
                made.sendall(REQUEST * requests)
                answers = b""
                while answers.count(b"done") < requests:
                    answers += (more := made.recv(4096))
                    assert more
                time.sleep(pause)
            assert made.recv(1) == b""
    finally:
        server.should_exit = True
        thread.join()
