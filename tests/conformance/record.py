"""Makes random cases and records what Apache Flink does with them. The tests replay every file in cases/.

From the tests folder: python3 -m conformance.record windows 7 conformance/cases/windows-7.jsonl.gz
"""

import argparse
import gzip
import json
import random
import subprocess
import tempfile
from pathlib import Path

from conformance import sql_cases, window_cases

HERE = Path(__file__).resolve().parent
KINDS = {"windows": (window_cases, "WindowOracle.java"), "sql": (sql_cases, "SqlOracle.java")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("seed", type=int)
    parser.add_argument("output", type=Path, help="a .jsonl.gz file whose name starts with the kind")
    parser.add_argument("--each", type=int, default=5, help="cases in each family")
    parser.add_argument("--steps", type=int, default=60)
    arguments = parser.parse_args()
    generator, oracle = KINDS[arguments.kind]
    rng = random.Random(arguments.seed)
    cases = [
        {"name": f"{family}-{arguments.seed}-{number}"} | generator.random_case(rng, family, arguments.steps)
        for family in generator.FAMILIES
        for number in range(arguments.each)
    ]
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "cases"), Path(folder, "recorded")
        asked.write_text("".join(json.dumps(case) + "\n" for case in cases))
        subprocess.run([HERE.parents[1] / "scripts/flink/run", HERE / oracle, asked, answered], check=True)
        arguments.output.write_bytes(gzip.compress(answered.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
