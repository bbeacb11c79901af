"""Logs as one JSON object a line. No request's headers or body are ever logged."""

import logging
from datetime import UTC, datetime

import orjson

log = logging.getLogger("gittins")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().encode(errors="replace").decode(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info).encode(errors="replace").decode()
        return orjson.dumps(entry).decode()


CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"gittins": {"level": "INFO"}, "uvicorn.error": {"level": "INFO"}},
}
