"""A request as its parts, the ways to change it, and its bytes."""

import gzip
import json
import zlib
from dataclasses import dataclass, field
from urllib.parse import quote

from tests.slow.generated.files import damaged
from tests.slow.generated.values import (
    TEXTS,
    allowed,
    as_bytes,
    awkward,
    changed,
    with_changed_column,
)

JSON_LENGTH = "Inference-Header-Content-Length"
_BOUNDARY = b"b0undary"
_HEADERS = {
    "Accept": ["text/csv", "text/csv", "image/png", "*/*;q=x", "text/csv;q=0", "text/csv;q=nan"],
    "Content-Type": [
        *("application/json", "application/json; charset=utf-16", "text/csv", "text/plain"),
        *("text/csv; charset=x", "application/x-www-form-urlencoded", "multipart/form-data"),
        *("multipart/form-data; boundary=", "multipart/form-data; boundary=" + "b" * 300),
        *(f"multipart/form-data; boundary=b0undary; charset={c}" for c in TEXTS[-8:]),
    ],
    "Content-Encoding": ["gzip", "deflate", "br", "identity", "gzip, gzip"],
    "Authorization": ["Bearer", "Bearer wrong", "Basic ===", "Basic eA=="],
    "Origin": ["null", "http://[", "http://localhost:x"],
    "Host": ["[", "localhost:x"],
    JSON_LENGTH: ["0", "2", "-1", "99999"],
    **{
        name: ["once", "*"]
        for name in ("Idempotency-Key", "X-Request-Id", "If-None-Match", "X-Forwarded-Proto")
    },
}


@dataclass
class Call:
    path: dict = field(default_factory=dict)
    body: object = None
    files: list | None = None
    """Names and contents. With them, the body goes as a form."""
    tail: bytes | None = None
    """Follows the JSON, if there is any."""
    query: list = field(default_factory=list)
    headers: dict = field(default_factory=dict)
    words: list = field(default_factory=lambda: ["1", "production"])
    """The columns, classes and the like that the request could name."""
    route: str = ""
    """Such as `GET /models/{name}`."""

    def encoded(self):
        """Its method, target, headers and content."""
        method, target = self.route.split()
        target = target.format_map({n: quote(as_bytes(v), "") for n, v in self.path.items()})
        query = "&".join(f"{quote(as_bytes(n))}={quote(as_bytes(v))}" for n, v in self.query)
        headers, content = self._content()
        return method, target + (query and f"?{query}"), headers | self.headers, content

    def _content(self):
        if self.files is not None and isinstance(self.body, dict):
            parts = [(b'name="%b"' % as_bytes(n), as_bytes(v)) for n, v in self.body.items()]
            parts += [(b'name="file"; filename="%b"' % as_bytes(n), v) for n, v in self.files]
            part = b"--%b\r\nContent-Disposition: form-data; %b\r\n\r\n%b\r\n"
            content = b"".join(part % (_BOUNDARY, *one) for one in parts) + b"--%b--" % _BOUNDARY
            return {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY.decode()}"}, content
        if self.body is None:
            return {}, self.tail or b""
        head = json.dumps(self.body).encode()
        if self.tail is None:
            return {"Content-Type": "application/json"}, head
        return {JSON_LENGTH: str(len(head))}, head + self.tail


class Changes:
    """Each changes a call in place."""

    def __init__(self, random, document):
        self.random, self.document = random, document

    def apply(self, call):
        method, path = call.route.split()
        self.operation = self.document["paths"][path][method.lower()]
        fields = call.body if isinstance(call.body, dict) else {}
        weights = {
            self.header: 1,
            self.query: 3 if method == "GET" else 0.7,
            self.path: 1.5 * bool(call.path),
            self.value: 6 * bool(fields),
            self.option: 6 * bool(fields and "requestBody" in self.operation),
            self.cells: 6 * bool(isinstance(fields.get("rows"), list) and fields["rows"]),
            self.params: 6 * bool(fields.get("params") or fields.get("kernel")),
            self.file: 14 * bool(call.files),
            self.tail: 6 * bool(call.tail),
            self.form: 0.5 * bool(fields),
        }
        self.random.choices(list(weights), weights.values())[0](call)

    def _allowed(self, schema, call):
        return allowed(self.random, schema, self.document, call.words)

    def header(self, call):
        name = self.random.choice(list(_HEADERS))
        text = as_bytes(self.random.choice(self.random.choice([_HEADERS[name]] * 2 + [TEXTS])))
        # Control characters would make it no HTTP at all, which never reaches the application.
        call.headers[name] = bytes(byte for byte in text if byte >= 32 and byte != 127)

    def query(self, call):
        known = [one for one in self.operation.get("parameters", ()) if one["in"] == "query"]
        if known and self.random.random() < 0.9:
            one = self.random.choice(known)
            value = self._allowed(one["schema"], call)
            call.query.append((one["name"], value if self.random.random() < 0.7 else self._any()))
        else:
            call.query.append((self.random.choice(TEXTS), self._any()))

    def _any(self):
        return awkward(self.random)

    def path(self, call):
        name = self.random.choice(list(call.path))
        call.path[name] = changed(self.random, call.path[name])

    def value(self, call):
        call.body = changed(self.random, call.body)

    def option(self, call):
        schema = next(iter(self.operation["requestBody"]["content"].values()))["schema"]
        if "$ref" in schema:
            schema = self.document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        name, part = self.random.choice(list(schema["properties"].items()))
        call.body = call.body | {name: self._allowed(part, call)}

    def cells(self, call):
        change = self.random.choice([changed, with_changed_column])
        call.body = call.body | {"rows": change(self.random, call.body["rows"])}

    def params(self, call):
        name = "params" if call.body.get("params") else "kernel"
        call.body = call.body | {name: changed(self.random, call.body[name])}

    def file(self, call):
        name, content = call.files[at := self.random.randrange(len(call.files))]
        name = name if self.random.random() < 0.95 else self.random.choice(TEXTS)
        call.files = [
            *call.files[:at],
            (name, damaged(self.random, content)),
            *call.files[at + 1 :],
        ]

    def tail(self, call):
        call.tail = damaged(self.random, call.tail)

    def form(self, call):
        call.files = (call.files or []) * self.random.choice([0, 2, 13])

    def on_the_wire(self, method, target, headers, content):
        """Now and then: another method, compression, chunks, or damage to the whole body."""
        way = self.random.randrange(100)
        if way == 0:
            method = self.random.choice(["GET", "HEAD", "OPTIONS", "PATCH"])
        elif way < 5 and content:
            coding, pack = self.random.choice([("gzip", gzip.compress), ("deflate", zlib.compress)])
            headers, content = headers | {"Content-Encoding": coding}, pack(content)
        elif way < 7 and content:
            content = [content[: (at := self.random.randrange(len(content)))], content[at:]]
        if way in (4, 7, 8, 9, 10) and content:
            content = damaged(self.random, content)
        return method, target, headers, content
