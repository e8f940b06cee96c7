"""Starts a throwaway cluster. With a command, starts only the shared parts and runs that."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

from tests.cluster.parts import Infrastructure
from tests.cluster.whole import cluster
from tests.server import CLUSTER

signal.signal(signal.SIGTERM, signal.default_int_handler)
if sys.argv[1:]:
    with Infrastructure() as parts:
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | {CLUSTER: json.dumps(parts.settings)})
        )

port, key = int(os.environ.get("BUNRUI_PORT", 8000)), os.environ.get("BUNRUI_API_KEY")
with suppress(KeyboardInterrupt), cluster(port, key) as (parts, _, front):
    print(f"Serving at {front.url}; Ctrl-C stops it and deletes its data.")
    print(f"API key: {front.settings['api_key']}\nLogs: {parts.directory}", flush=True)
    signal.pause()
