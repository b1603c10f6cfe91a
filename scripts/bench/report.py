"""Markdown tables, printed a row at a time, and the checks that keep a failure from being timed."""

import math


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def at_least(figure: float, goal: float, unit: str = "x") -> str:
    return f"≥ {goal:,g}{unit}" + ("" if figure >= goal else ", **missed**")


def at_most(figure: float, goal: float, unit: str = "x") -> str:
    return f"≤ {goal:,g}{unit}" + ("" if figure <= goal else ", **missed**")


def millions(rate: float) -> str:
    return f"{rate / 1e6:.2f} M"


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise SystemExit(f"Wrong result: {what} is {got!r}, and should be {wanted!r}.")


def expect_near(what: str, got: float, wanted: float, tolerance: float = 1e-9) -> None:
    if not math.isclose(got, wanted, rel_tol=tolerance):
        expect(what, got, wanted)
