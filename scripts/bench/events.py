"""Generated input, cut into request bodies."""

import mmap
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from settings import BUILD, Settings

Span = tuple[int, int]  # offset and size


@dataclass(frozen=True)
class Events:
    path: Path
    count: int
    json_bytes: int
    total: int  # of the prices
    top: int
    bodies: list[Span]
    encoding: str = "identity"

    def recoded(self, recode: Callable[[bytes], bytes], encoding: str) -> "Events":
        path, bodies = self.path.with_suffix(f".{encoding}"), []
        with self.path.open("rb") as source, path.open("wb") as target:
            for _, size in self.bodies:
                bodies.append((target.tell(), target.write(recode(source.read(size)))))
            os.fsync(target.fileno())
        return replace(self, path=path, bodies=bodies, encoding=encoding)


def whole_lines(path: Path, size: int) -> list[Span]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        cuts = sorted({0, len(text)} | {text.find(b"\n", at) + 1 for at in range(size, len(text), size)})
    return [(start, end - start) for start, end in zip(cuts, cuts[1:], strict=False)]


def generate(settings: Settings, shape: str, count: int, body_size: int = 1 << 20) -> Events:
    """The file is synced, so that writing it back does not slow what is timed."""
    path = settings.scratch / f"{shape}-{count}.ndjson"
    with path.open("wb") as file:
        command = [str(BUILD / "bench/generate"), shape, str(count), str(settings.seed)]
        total, top = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, check=True).stderr.split()
        os.fsync(file.fileno())
    return Events(path, count, path.stat().st_size, int(total), int(top), whole_lines(path, body_size))
