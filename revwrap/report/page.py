"""A report: one self-contained HTML file, with its figures also saved beside it."""

import base64
import html
import string
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from revwrap import __version__
from revwrap.report.blocks import Block, Plot, as_html
from revwrap.report.citations import cited_in
from revwrap.report.style import render_svg
from revwrap.runs.folder import OutputFolder

_PAGE = string.Template("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>$title</title>
<style>$style</style>
</head>
<body>
<header><h1>$title</h1><nav>$contents</nav></header>
<main>
$sections
</main>
<footer>revwrap $version</footer>
</body>
</html>
""")


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block | Plot]


def write_report(
    folder: OutputFolder,
    title: str,
    sections: Sequence[Section],
    methods: str,
    name: str = "report.html",
) -> Path:
    """`methods` says what was run, in words fit for a paper. The works it cites are listed."""
    sections = [*sections, Section("Methods", methods.split("\n\n"))]
    bodies = ["\n".join(_render(block, folder) for block in part.blocks) for part in sections]
    references = "".join(f"<li>{html.escape(work)}</li>" for work in cited_in(methods))
    bodies[-1] += f'<ul class="references">{references}</ul>'
    titles = [html.escape(section.title) for section in sections]
    page = _PAGE.substitute(
        title=html.escape(title),
        style=resources.files(__package__).joinpath("report.css").read_text("utf-8"),
        contents="".join(f'<a href="#part{i}">{text}</a>' for i, text in enumerate(titles)),
        sections="\n".join(
            f'<section id="part{i}"><h2>{text}</h2>\n{body}</section>'
            for i, (text, body) in enumerate(zip(titles, bodies, strict=True))
        ),
        version=__version__,
    )
    return folder.write(name, page)


def _render(block: Block | Plot, folder: OutputFolder) -> str:
    if not isinstance(block, Plot):
        return as_html(block)
    svg = render_svg(block)
    folder.write(f"figures/{block.name}.svg", svg)
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    caption = html.escape(block.caption)
    return (
        f'<figure><img src="{source}" alt="{caption}"><figcaption>{caption}</figcaption></figure>'
    )
