"""`tidemark send` and `tidemark run` on a 5 GB ordered file, beside plain posts."""

import json
import subprocess
import time
from pathlib import Path

from events import generate
from load import expect_bids, post, query, timed, values
from report import at_least, expect, millions, row, table
from service import Service, memory_of
from settings import BINARY, Settings


def time_command(output: Path, *arguments: object) -> tuple[float, float]:
    """Seconds and peak MiB."""
    began, peak = time.perf_counter(), 0.0
    with output.open("wb") as file:
        process = subprocess.Popen([str(BINARY), *map(str, arguments)], stdout=file, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, memory_of(process.pid, "VmHWM"))
            time.sleep(0.01)
    expect(f"the exit status of {arguments[0]}", process.returncode, 0)
    return time.perf_counter() - began, peak


def run(settings: Settings) -> None:
    def show(name: str, seconds: float, memory: float) -> None:
        ratio = posts.seconds / seconds
        row(name, millions(events.count / seconds), f"{memory:.0f}", f"{ratio:.2f}x", at_least(ratio, 0.5))

    events = generate(settings, "plain", settings.scaled(38_000_000))
    one_source = query(watermark={"delay": "2s"})
    definition, output = settings.scratch / "query.json", settings.scratch / "output"
    table(f"A {events.json_bytes / 1e9:.1f} GB file", "Through", "Events/s", "Peak MiB", "Ratio", "Goal")
    with Service() as service:
        service.define(query())
        with timed(service) as posts:
            post(service, events)
        row(
            "posts on four connections",
            millions(events.count / posts.seconds),
            f"{service.peak_memory():.0f}",
            "1.00x",
            "",
        )
    with Service() as service:
        service.define(one_source)
        sent = time_command(output, "send", "bids", events.path, "--ordered", "--url", service.url)
        service.flush()
        expect_bids(service, events.count)
        show("`send --ordered`", *sent)
    definition.write_text(json.dumps(one_source))
    ran = time_command(output, "run", definition, events.path, "--ordered")
    expect("the number of bids", sum(values([output.read_bytes()], "bids")), events.count)
    show("`run --ordered`", *ran)
