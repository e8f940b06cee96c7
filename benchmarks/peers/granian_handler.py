"""The least that a server can do: no routing, key, validation or metrics. It speaks RSGI."""

import os

import numpy as np
import orjson

from benchmarks.peers.engines import labeller

_COLUMNS = 64
_JSON, _BYTES = ([("content-type", f"application/{kind}")] for kind in ("json", "octet-stream"))
labels_of = labeller(os.environ["MODEL_FILE"])


async def app(scope, protocol):
    body = await protocol.read()
    if scope.path == "/binary":
        labels = labels_of(np.frombuffer(body, np.float32).reshape(-1, _COLUMNS))
        protocol.write_bytes(200, _BYTES, labels.tobytes())
    else:
        labels = labels_of(np.array(orjson.loads(body)["rows"], np.float32))
        answer = orjson.dumps({"labels": labels}, option=orjson.OPT_SERIALIZE_NUMPY)
        protocol.write_bytes(200, _JSON, answer)
