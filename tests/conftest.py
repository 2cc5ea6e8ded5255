import gc
import os
from collections import Counter

import pytest
from hypothesis import settings

from support import processes
from support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

# Whatever needs Chromium or Temporal is in the slow tier.
_SLOW_FIXTURES = {"browser", "temporal"}


def pytest_addoption(parser):
    parser.addoption("--fresh", action="store_true", help="start a new interpreter for every perdure command")


def pytest_configure(config):
    processes.may_fork = not config.getoption("--fresh")
    config.add_cleanup(processes.stop_servers)
    config.addinivalue_line("markers", "slow: left out of the quick tier")
    config.addinivalue_line("markers", "sampled(every): the quick tier has only every nth case of this test")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    counts = Counter()
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if sampled := item.get_closest_marker("sampled"):
            test = item.path, item.originalname
            if counts[test] % sampled.kwargs["every"]:
                item.add_marker(pytest.mark.slow)
            counts[test] += 1


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """A test spends about a third of its time waiting for a disk or a timer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores * 3 // 2


def pytest_collection_finish():
    """Spares the garbage collector the thousands of tests and modules, which stay until the end."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def configuration_folder(tmp_path_factory):
    """Keeps every test, and every process that one starts, from making a key file in the real home."""
    folder = tmp_path_factory.mktemp("configuration")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder))
        patch.delenv("PERDURE_KEY", raising=False)
        yield folder


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as made:
        yield made
