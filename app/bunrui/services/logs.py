"""Logs as JSON lines. They hold no row, no key and no text from a request."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

from bunrui.calls import request_id


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if (current := request_id.get()) is not None:
            entry["request_id"] = current.decode()
        if record.exc_info and record.exc_info[0]:
            # Without the exception's own text, which may quote a cell.
            entry["error"] = record.exc_info[0].__name__
            entry["traceback"] = "".join(traceback.format_tb(record.exc_info[2]))
        return orjson.dumps(entry).decode()


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("bunrui", "uvicorn"):
        logging.getLogger(name).setLevel(logging.INFO)
