import pytest

from revwrap.revbayes.engine import RevBayesEngine


@pytest.fixture(scope="session")
def revbayes(rb):
    return RevBayesEngine(rb)


@pytest.fixture
def failing_rb(tmp_path):
    """Make a program that gives a version, and then acts out a failure with a shell script."""

    def make(acts, version="1.4.0"):
        path = tmp_path / "failing-rb"
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "{version}" && exit\n{acts}\n')
        path.chmod(0o755)
        return path

    return make
