import math
from xml.etree import ElementTree

import pandas as pd
import pytest

from revwrap.report.blocks import Code, Plot, Verdict, format_value
from revwrap.report.page import Section, write_report
from revwrap.runs.folder import claim_folder
from revwrap.settings import OutputSettings

HOSTILE = '"><b>$\\frac$ & 猫'


def test_users_text_stays_text_everywhere(tmp_path):
    table = pd.DataFrame({HOSTILE: [HOSTILE]}, pd.Index([HOSTILE], name="taxon"))
    plot = Plot("named", HOSTILE, lambda figure: figure.suptitle(HOSTILE))
    section = Section(HOSTILE, [HOSTILE, Verdict(HOSTILE), Code(HOSTILE), table, plot])
    with claim_folder(OutputSettings(output=tmp_path), "", {}) as folder:
        page = write_report(folder, HOSTILE, [section], HOSTILE + " (Yang 1994)").read_text("utf-8")
    assert "<b>" not in page
    assert page.replace("&#34;", "&quot;").count("&quot;&gt;&lt;b&gt;") == 13
    assert HOSTILE in ElementTree.parse(tmp_path / "figures/named.svg").getroot().itertext()
    assert "Yang Z. 1994" in page
    assert "Goldman" not in page


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.00002, "1.000"), (0.5, "0.5"), (166.0, "166"), (-5287.434, "-5287.43"), (math.nan, "-")],
)
def test_numbers_show_their_precision(value, text):
    assert format_value(value) == text
