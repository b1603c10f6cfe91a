"""The cases recorded from Flink, with each request sent to another node than the last."""

import pytest
from conformance import test_sql, test_windows
from conformance.recordings import recorded

from cluster.rig import Spread


def most_on_request(cases):
    return [
        pytest.param(case, id=case["name"], marks=[pytest.mark.long] if number % 6 else [])
        for number, case in enumerate(cases)
    ]


@pytest.mark.parametrize("case", most_on_request(test_windows.CASES))
def test_windows_agree_with_flink(shared, case):
    test_windows.replay(Spread(shared.nodes, f"{case['name']}:"), case)


@pytest.mark.parametrize("case", most_on_request(recorded("sql*")))
def test_joins_and_rankings_agree_with_flink(shared, case):
    test_sql.test_agrees_with_flink_sql(Spread(shared.nodes, f"{case['name']}:"), case)
