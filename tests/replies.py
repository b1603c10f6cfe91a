"""Reads values as the server writes them."""

from datetime import UTC, datetime, timedelta


def millis(time: str) -> int:
    return (datetime.fromisoformat(time) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)
