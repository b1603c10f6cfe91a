"""Reads the recorded cases."""

import gzip
import json
from pathlib import Path
from typing import Any


def recorded(*patterns: str) -> list[dict[str, Any]]:
    cases = []
    for pattern in patterns:
        paths = sorted(Path(__file__).with_name("cases").glob(pattern))
        assert paths, f"no recording matches {pattern}"
        for path in paths:
            text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            cases += map(json.loads, text.splitlines())
    return cases
