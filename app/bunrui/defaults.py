"""What `--help` says of the settings, which is known without the slow import of them all."""

from pathlib import Path

ENV_PREFIX = "BUNRUI_"
HOST, PORT, WORKERS, DATA_DIR = "127.0.0.1", 8000, 1, Path("models")
