"""What the command line chose, and where the programs are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
BINARY = Path(os.environ.get("TIDEMARK_BINARY", BUILD / "tidemark"))


@dataclass(frozen=True)
class Settings:
    scratch: Path  # emptied after each section
    scale: float
    runs: int
    seed: int
    cases: str

    def scaled(self, count: int) -> int:
        return round(count * self.scale)

    def wants(self, case: str) -> bool:
        return re.search(self.cases, case) is not None
