import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from revwrap.errors import InputError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the long statistical tests")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("they are long: pass --long")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """An older RevBayes skips what it cannot do. The newest must do everything."""
    try:
        return (yield)
    except InputError as error:
        from revwrap.revbayes.program import NEWEST

        needed = re.search(r".*needs RevBayes (\d+)\.(\d+)\.(\d+) or later", str(error))
        if needed and tuple(map(int, needed.groups())) <= NEWEST:
            pytest.skip(needed[0])
        raise


def pytest_terminal_summary(terminalreporter):
    """A pass says little if most of an engine's tests were skipped, so count them by cause."""
    skipped = {}
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        skipped.setdefault(reason, Counter())[report.nodeid.partition("::")[0]] += 1
    if skipped:
        terminalreporter.section("not tested")
    for reason, files in skipped.items():
        terminalreporter.line(f"{files.total()} skipped because {reason}")
        for file, count in sorted(files.items()):
            terminalreporter.line(f"{count:6} in {file}")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's alignments, logs and reference values."""
    if not os.environ.get("REVWRAP_TEST_DATA"):
        pytest.skip("REVWRAP_TEST_DATA is not set")
    return Path(os.environ["REVWRAP_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def rb():
    """The path of a real RevBayes."""
    found = shutil.which(os.environ.get("REVWRAP_RB", "rb"))
    if found is None:
        stop = pytest.fail if os.environ.get("REVWRAP_REQUIRE_RB") == "1" else pytest.skip
        stop("RevBayes was not found: put rb on the PATH, or set REVWRAP_RB")
    return Path(found)


@pytest.fixture(scope="session")
def examples():
    """The folder of our own simulated example."""
    return Path(__file__).parent.parent / "examples"


@pytest.fixture(params=["native", "revbayes"])
def engine(request):
    """The name of each engine in turn."""
    if request.param == "revbayes":
        request.getfixturevalue("rb")
    return request.param
