import json
import shutil
import tomllib
from pathlib import Path

import pytest

from revwrap.cli.app import main

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """Work in a copy of the folders that revwrap 0.1.0 wrote."""
    monkeypatch.chdir(shutil.copytree(HERE / "0.1.0", tmp_path / "released"))


@pytest.fixture(scope="session")
def commands():
    """By folder, the command that wrote it."""
    written = tomllib.loads((HERE / "commands.toml").read_text())
    return {name: f"{command} -o {name}" for name, command in written.items()}


@pytest.fixture
def cli(capsys):
    """Run a command, require one of these exit statuses, and return its JSON."""

    def run(command, statuses=(0, 3)):
        status = main([*command.split(), "--json"])
        out, run.notices = capsys.readouterr()
        assert status in statuses, run.notices
        return json.loads(out)

    return run
