import contextlib

import pytest

from cluster.rig import Cluster


@pytest.fixture
def make_cluster(tmp_path):
    """With nothing started. One broker is enough where none fails, and is far quicker to start."""
    with contextlib.ExitStack() as stack:
        yield lambda brokers=1, settings="": stack.enter_context(
            contextlib.closing(Cluster(tmp_path, brokers, settings))
        )


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """Three nodes over three brokers, for tests that harm none and choose names of their own."""
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster.start()
