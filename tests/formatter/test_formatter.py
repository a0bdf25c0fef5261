import random
from collections import Counter

import pytest

from fsmgen.diagnostics import Report
from fsmgen.formatter import FormatError, format_spec
from fsmgen.syntax import limits
from fsmgen.syntax.parser import read
from tests.syntax.samples import EVERYTHING, meaning, parsed, scrambled

LONG = "a_name_that_takes_up_thirty_ch"


def comments(text):
    found = read(text, Report("spec.fsm")).comments
    return Counter(token.text.lstrip("# ").rstrip() for token in found)


def test_the_style_is_left_alone():
    assert format_spec(EVERYTHING) == EVERYTHING


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("event a;event b( x:int=1 , )", "event a\nevent b(x: int = 1)"),
        ("event a\n\n\n\nevent b", "event a\n\nevent b"),
        ("enum E{\nA\nB,\n}", "enum E { A, B }"),
        ("state A{on a->B;state B}", "state A {\n  on a -> B\n  state B\n}"),
        ("state A\n{\n\n\ton a\n\t-> B\n\n}", "state A {\n  on a -> B\n}"),
        ("on a {\nx=1\nf( y = -x )\n}", "on a { x = 1; f(y=-x) }"),
        ("on a {f();g();h()}", "on a {\n  f()\n  g()\n  h()\n}"),
        (
            "on a {if x {f()}\nelse {g()}}",
            "on a {\n  if x {\n    f()\n  } else {\n    g()\n  }\n}",
        ),
        ("const X=['a',U'\"',F'{b}']", 'const X = ["a", \'"\', f"{b}"]'),
        ("const X=a [1 : 2,]+( b, )+(c)", "const X = a[1:2,] + (b,) + (c)"),
        ("const X=1 .real- -2", "const X = 1 .real - -2"),
        ("#doc\nevent a #note", "# doc\nevent a  # note"),
        ("# free\n\nevent a\n# last", "# free\n\nevent a\n# last"),
        ("event a(x: int #why\n)", "event a(\n  x: int,  # why\n)"),
        (
            f"guard g = {LONG} and {LONG} or {LONG}",
            f"guard g = (\n  {LONG} and {LONG}\n  or {LONG}\n)",
        ),
        (
            f"on {LONG}, {LONG}, {LONG} -> B",
            f"on {LONG}, {LONG},\n    {LONG} -> B",
        ),
        (
            f"on {LONG} if {LONG} -> {LONG}",
            f"on {LONG} if {LONG}\n    -> {LONG}",
        ),
        (
            f"on a -> B({LONG}, {LONG}, x={LONG})",
            f"on a -> B(\n  {LONG},\n  {LONG},\n  x={LONG},\n)",
        ),
    ],
)
def test_style(given, expected):
    assert format_spec(f"machine M\n{given}") == f"machine M\n\n{expected}\n"


def test_a_file_as_windows_saves_it_gives_the_same():
    saved = "\ufeff" + EVERYTHING.replace("\n", "\r\n").rstrip()
    assert format_spec(saved) == EVERYTHING


def test_a_syntax_error_is_located():
    with pytest.raises(FormatError, match="a.fsm:2:6") as raised:
        format_spec("machine M\non a => B", "a.fsm")
    assert raised.value.diagnostics[0].replacement == "->"


def test_the_deepest_spec_is_formatted():
    value = "(" * limits.EXPRESSION_DEPTH + "a or b" + ")" * limits.EXPRESSION_DEPTH
    body = "if a {" * (limits.STATEMENT_DEPTH - 1) + f"x = {value}"
    text = "machine M\n" + "state S {" * limits.STATE_DEPTH + "entry {" + body
    text += "}" * (limits.STATE_DEPTH + limits.STATEMENT_DEPTH)
    assert format_spec(text).count("{") == text.count("{")


@pytest.mark.parametrize("seed", range(30))
def test_comments_anywhere_are_kept_and_document_the_same(seed):
    text = scrambled(EVERYTHING, random.Random(seed), comments=True)
    formatted = format_spec(text)
    assert meaning(parsed(formatted)) == meaning(parsed(text))
    assert comments(formatted) == comments(text)
    assert format_spec(formatted) == formatted
