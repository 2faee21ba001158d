import re
import shlex
import shutil
from pathlib import Path

import pytest

from revwrap.cli.app import app, main

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/README.md")]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "sh")).replace("\\\n", " ")
    found = re.findall(r"(?:^|&& )(?:\.venv/bin/)?revwrap (.*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


@by_page
def test_links_lead_to_files_and_headings(page):
    for target in re.findall(r"\]\((?!https?:)([^)]*)\)", page.read_text("utf-8")):
        name, _, anchor = target.partition("#")
        linked = page.parent / name if name else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_command_shown_has_valid_options():
    shown = [command for page in PAGES for command in commands(page)]
    assert len(shown) > 30
    for command in shown:
        app.parse_args([word for word in command if word not in ("--json", "--quiet")])


@pytest.mark.parametrize(
    "name",
    [
        "README.md",
        *(
            pytest.param(f"docs/{name}.md", marks=pytest.mark.long)
            for name in ("commands", "pairing", "python", "tutorial")
        ),
    ],
)
def test_the_commands_on_the_example_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("REVWRAP_RB", raising=False)
    runnable = [words for words in commands(ROOT / name) if "examples/" in " ".join(words)]
    code = "".join(blocks(ROOT / name, "python"))
    assert runnable or code
    for words in runnable:
        assert main(words) == 0, words
    exec(code, {})
