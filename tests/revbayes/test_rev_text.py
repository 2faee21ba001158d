import pytest

from revwrap.revbayes.rev_syntax import parse
from revwrap.revbayes.rev_text import Editor, adapt, with_values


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


def shape(node):
    return (
        f"({node.word or node.kind} {' '.join(map(shape, node.parts))})"
        if node.parts
        else node.word
    )


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a <- -b^2 + c * d", "(<- a (+ (- (^ b 2)) (* c d)))"),
        ("a = b = 1:n - 1", "(= a (= b (- (: 1 n) 1)))"),
        ("x[i++] ~ f(1e-3,\n  y=.5)", "(~ (index x (++ i)) (f (argument 1e-3) (y .5)))"),
        ("Q := f(a) |>\n g(b)", "(:= Q (g (argument (f (argument a))) (argument b)))"),
        (r'a.b()[1].c("#\"\;")', '(c (index (b a) 1) (argument #"))'),
        ("if (a) b else if (c) {d; e}", "(if a (block b) (block (if c ({ d e))))"),
        ("function Real[] f(Real[] x, n=2) x", "(f x (n 2) (block x))"),
    ],
)
def test_statements_are_parsed_as_revbayes_parses_them(script, expected):
    assert [shape(node) for node in parse(script).parts] == [expected]


def test_a_line_that_is_not_rev_is_passed_over():
    kinds = [node.kind for node in parse("a = (1\n?help me\nb = 2\n}").parts]
    assert kinds == ["unread", "unread", "assign", "unread"]


def test_arguments_bind_by_label_then_by_its_start_then_in_order():
    (call,) = parse("f(1, root=2, 3, Q=4)").parts
    bound = call.bind(["tree", "Q", "rootFrequencies", "rate"])
    given = {name: argument.parts[0].word for name, argument in bound.items()}
    assert given == {"tree": "1", "Q": "4", "rootFrequencies": "2", "rate": "3"}


def test_only_real_calls_of_seed_and_quit_are_changed():
    script = 'seed(\n1); x.seed(2); print("q()") # q()\nif (a) q() else b = q(1)'
    editor = Editor(script, parse(script))
    adapt(editor)
    assert str(editor) == (
        'revwrap_seeded = TRUE\n; x.seed(2); print("q()") # q()\n'
        'if (a) { if (TRUE) { print("revwrap: end of script"); q() } } else b = q(1)'
    )
