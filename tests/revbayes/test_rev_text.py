import pytest

from revwrap.revbayes.rev_text import absolute_output_line, with_values


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("n = 1", "n = 7"),
        ("  n\t<- 1  # sites\nm = n", "  n\t<- 7  # sites\nm = n"),
        ("n = 1; b = 2", "n = 7; b = 2"),
        ("if (a) { n = f(1) } else { n = 2 }", "if (a) { n = 7 } else { n = 7 }"),
        ('n = v("a;b",\n  2)\nq()', "n = 7\n\nq()"),
        ("n <- data.n()\nn = f(n=1)", "n <- 7\nn = 7"),
        ("if (a) n = 1 else m = 2", "if (a) n = 7 else m = 2"),
        ("if (a) m = 1 else n = 2", "if (a) m = 1 else n = 7"),
        ("for (i in a) n <- b[i]\nn = 1", "for (i in a) n <- b[i]\nn = 7"),
        ("function Real f(Real[] x)\n{\n  if (a) { m = 1 }\n  n = x.size()\n}", None),
        ("run(\n  n=1,\n  m=2)", None),
        ("n = n + 1\nan = 1\nx.n = 1\nn == 2\nn[1] = 3", None),
        ('# n = 1\nprint("n = 1")', None),
    ],
)
def test_a_set_value_replaces_the_scripts_own_and_nothing_else(script, expected):
    assert with_values(script, {"n": 7}) == (expected or script)


@pytest.mark.parametrize(
    ("script", "before", "line"),
    [
        ('m = mnModel(\n  printgen=f(1),\n  filename="/a.log")', "", 3),
        ('out = "/a"\nstem <- out + "/b"\nm = mnFile(x, filename=stem + ".log")', "", 3),
        ('m = mnModel(filename=out + ".log")', 'out = "~/a"', 1),
        ('f = "/a.nex"\nf = "out"\nm = mnModel(filename=f)', "", None),
        ('setwd("/a")', "", 1),
        ('data = "/a"\nread(filename="/b")\nm = mnModel(filename=database)', "", None),
        ('m = v(mnScreen(), read(filename="/b"))\n# mnModel(filename="/a")', "", None),
    ],
)
def test_output_to_an_absolute_path_is_found(script, before, line):
    assert absolute_output_line(script, before) == line
