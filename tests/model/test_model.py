"""The engine gives what the model gives, after every step. MODEL_SEEDS=5000 searches further."""

import os

import pytest

from model.cases import FAMILIES, Case
from model.compare import difference, smallest_report
from model.engine import Engine

SEEDS = range(int(os.environ.get("MODEL_SEEDS", "60")))


@pytest.fixture
def engine():
    running = Engine()
    yield running
    running.close()


@pytest.mark.parametrize("family", FAMILIES)
def test_engine_agrees_with_model(engine, family):
    for seed in SEEDS:
        case = Case(family, seed)
        if difference(engine, case.query, case.steps):
            pytest.fail(f"seed {seed}\n{smallest_report(engine, case.query, case.steps)}", pytrace=False)
