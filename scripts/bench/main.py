#!/usr/bin/env python3
"""Runs the benchmarks, and prints Markdown tables. `make bench` builds what they need and calls this."""

import argparse
import importlib
import os
import platform
import re
import tempfile
from pathlib import Path

from settings import BUILD, Settings

# Each is a module with a function run(settings).
SECTIONS = "flink batches shapes windows aggregates operators many replay feeds latency memory commands cluster"


def describe_machine() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = found[1] if found else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, {memory:.0f} GiB; load {os.getloadavg()[0]:.1f} at the start."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS.split(), help=SECTIONS)
    parser.add_argument("--cases", default="", help="only the rows whose name matches this regular expression")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of events")
    parser.add_argument("--runs", type=int, default=3, help="how often each measurement is made")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS.split()):
        parser.error(f"there is no section {unknown.pop()}; choose from: {SECTIONS}")
    print(describe_machine())
    for section in options.sections:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=BUILD) as scratch:
            settings = Settings(Path(scratch), options.scale, options.runs, options.seed, options.cases)
            importlib.import_module(section).run(settings)


if __name__ == "__main__":
    main()
