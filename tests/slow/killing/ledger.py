"""A caller who writes, and remembers what it was told and what it had asked at the kill."""

import time
from collections import Counter
from contextlib import contextmanager
from random import Random


class Ledger:
    """`state` is what was acknowledged. The write under way would make it `asked`."""

    writes = ()
    """The methods that write. Each first makes whatever it needs."""

    def __init__(self, server, name):
        self.server, self.http, self.name = server, server.client(), name
        self.random, self.sent = Random(f"{server.data_dir.name} {name}"), 0
        self.state, self.asked = {}, {}
        self.doing, self.done, self.seconds = None, Counter(), {}
        self.on_start = {}

    @contextmanager
    def writing(self, kind, state):
        self.doing, self.asked = kind, state
        self.on_start.pop(kind, lambda: None)()
        started = time.monotonic()
        yield
        self.seconds[kind] = time.monotonic() - started
        self.doing, self.state = None, state
        self.done[kind] += 1

    def any_write(self):
        getattr(self, self.random.choice(self.choices()))()

    def choices(self):
        return self.writes

    def tag(self):
        self.sent += 1
        return self.sent

    def without(self, key):
        return {other: value for other, value in self.state.items() if other != key}

    def send(self, method, path, **options):
        response = self.http.request(method, path, **options)
        assert response.is_success, response.text
        return response.content and response.json()

    def settle(self, found, as_seen=lambda state: state):
        """The write that was cut short happened wholly or not at all."""
        assert found in (as_seen(self.state), as_seen(self.asked)), f"{self.doing} was under way"
        self.state = self.asked = self.state if found == as_seen(self.state) else self.asked
        self.doing = None

    def check_at_the_end(self):
        self.check()
