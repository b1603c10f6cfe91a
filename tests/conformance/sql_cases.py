"""Random cases for SqlOracle.java: a join or a ranking, written once as a definition and once in Flink SQL.

Events are out of order by less than the watermark's delay. None is late, so the rows depend on neither side's timing.
"""

import random
from typing import Any

Json = dict[str, Any]
FAMILIES = [f"{reach}-{kind}" for reach in ("interval", "window") for kind in ("inner", "left", "anti")]
FAMILIES += ["top-tumbling", "top-sliding"]
DELAY_SECONDS = 10


def seconds(count: int) -> str:
    return f"INTERVAL '{count}' SECOND"


def windowed(stream: str, window: Json) -> str:
    lengths = [seconds(int(window[name].removesuffix("s"))) for name in ("slide", "size") if name in window]
    function = "HOP" if "slide" in window else "TUMBLE"
    return f"TABLE({function}(TABLE {stream}, DESCRIPTOR(at_time), {', '.join(lengths)}))"


def join(rng: random.Random, reach: str, kind: str) -> tuple[Json, str]:
    settings: Json = {"stream": "t", "on": ["k"], "type": kind}
    if reach == "interval":
        lower = rng.randint(-6, 2)
        upper = lower + rng.randint(1, 8)
        settings["within"] = [f"{lower}s", f"{upper}s"]
        left, right = "s", "t"
        near = f"b.at_time BETWEEN a.at_time + {seconds(lower)} AND a.at_time + {seconds(upper)}"
    else:
        settings["window"] = {"type": "tumbling", "size": f"{rng.randint(3, 12)}s"}
        left, right = (f"(SELECT * FROM {windowed(stream, settings['window'])})" for stream in "st")
        near = "a.window_start = b.window_start AND a.window_end = b.window_end"
    pairs = f"{left} a {'INNER' if kind == 'inner' else 'LEFT'} JOIN {right} b ON a.k = b.k AND {near}"
    if kind == "anti":
        return {"join": settings, "select": {"l": "left.id"}}, f"SELECT a.id AS l FROM {pairs} WHERE b.id IS NULL"
    return {"join": settings, "select": {"l": "left.id", "r": "right.id"}}, f"SELECT a.id AS l, b.id AS r FROM {pairs}"


def top(rng: random.Random, kind: str) -> tuple[Json, str]:
    slide = rng.randint(5, 12)
    window = {"type": kind, "size": f"{2 * slide}s"} | ({"slide": f"{slide}s"} if kind == "sliding" else {})
    best, order = rng.randint(1, 3), rng.choice(["asc", "desc"])
    query = {"window": window, "key_by": ["k"], "aggregates": {"total": "sum(v)"}}
    totals = f"SELECT window_start, window_end, k, SUM(v) AS total FROM {windowed('s', window)}"
    totals += " GROUP BY window_start, window_end, k"
    place = f"ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY total {order}, k)"
    sql = (
        "SELECT UNIX_TIMESTAMP(CAST(window_end AS STRING), 'yyyy-MM-dd HH:mm:ss.SSS') * 1000 AS `end`, k, total, `rank`"
    )
    sql += f" FROM (SELECT *, {place} AS `rank` FROM ({totals})) WHERE `rank` <= {best}"
    return query | {"top": {"n": best, "by": "total", "order": order}}, sql


def random_case(rng: random.Random, family: str, step_count: int) -> Json:
    operator, kind = family.split("-")
    query, sql = top(rng, kind) if operator == "top" else join(rng, operator, kind)
    query |= {"time": {"field": "ts"}, "watermark": {"delay": f"{DELAY_SECONDS}s", "idle_timeout": "never"}}
    keys: list[str | None] = [*"abcde"] if operator == "top" else [*"abcd", None]
    now, last_id, steps = 1_700_000_000_000, 0, []
    for _ in range(step_count):
        events = []
        for _ in range(rng.randint(1, 6)):
            now, last_id = now + rng.choice([0, 0, 1000, 1000, 3000]), last_id + 1
            time = now - rng.randrange(DELAY_SECONDS - 1) * 1000 - rng.choice([0, 0, 0, 1])
            events.append({"id": last_id, "k": rng.choice(keys), "ts": time, "v": rng.randint(1, 3)})
        steps.append({"stream": "s" if operator == "top" else rng.choice("st"), "events": events})
    return {"query": query, "sql": sql, "steps": steps}
