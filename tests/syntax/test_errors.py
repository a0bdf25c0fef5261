import random
import re

import pytest

from fsmgen.diagnostics import Report
from fsmgen.formatter import format_spec
from fsmgen.syntax import limits, parse_partial
from fsmgen.syntax.grammar import grammar
from tests.syntax.samples import EVERYTHING, errors, meaning, parsed

# The text, with ‸ where the error is; then part of its message or hint.
SLIPS = [
    ("state A { on go if a ‸? b : c }", "a if condition else b"),
    ("state A { ‸go -> B }", "`on go -> ...`"),
    ("state A { on go ‸[x] -> B }", "a guard starts with `if`"),
    ("state A { on go‸(x) -> B }", "`event.name`"),
    ("state A { on go -> B ‸if x }", "guard goes before the target"),
    ("state A { on go -> ‸}", "expected the name of a state"),
    ("state A { after ‸limit -> B }", "`after (limit)`"),
    ("state A { after ‸1h30m -> B }", "the units are"),
    ("state A { ‸x += 1 }", "`entry { ... }`"),
    ("state A { ‸event x }", "belongs at the top level"),
    ("state A‸:\n  on go -> B", "goes in braces"),
    ("state my‸-state", "stored name"),
    ("state A { } ‸}", "closes nothing"),
    ("state A ‸{\n  on a -> B\nstate B {\n  on b -> A\n}", "never closed"),
    ("state A {\n  entry ‸{ x = 1\n  on a -> B\n}", "never closed"),
    ("context‸(\n  a: int,\n  b: int\nevent c", "never closed"),
    ('entry { log(‸"abc) }\nevent a', "string is never closed"),
    ('const X = ‸"""abc\nevent a', "string is never closed"),
    ("const X = ‸“hi”", "straight quotes"),
    ("const X = a‸\u200bb", "zero width space"),
    ("const X = ‸30s", "behind `after`"),
    ("const X = 1‸, 2", "tuple needs its brackets"),
    ("state A { on go\n‸if a > 0 -> B }", "on the line of its `on`"),
    ("const X = 1 +‸", "expected a value"),
    ("const X = a if b‸", "expected `else`"),
    ("const X = ‸007", "zeros"),
    ("const X = ‸1e999", "too large"),
    (r'const X = ‸"\ud800"', "surrogate"),
    (r'const X = ‸"\x1"', "incomplete escape"),
    ('const X = ‸"a" b"b"', "text and bytes"),
    ("const X = f(a=1, ‸2)", "cannot follow a named one"),
    ("const X = f(a=1, ‸a=2)", "given twice"),
    ('const X = f"‸{a"', "never closed"),
    ('const X = f"‸{d["k"]}"', "other kind of quotes"),
    ('const X = f"{a‸!x}"', "`{value!r}`"),
    ('const X = f"a‸}"', "`}}`"),
    (r"""const X = f'{‸"\n"}'""", "cannot hold an escape"),
    ("const X = [x ‸for x in y]", "import that"),
    ('const X = f"{[x ‸for x in y]}"', "import that"),
    ("const X = f(‸lambda: x)", "import that"),
    ("const X = ‸await f()", "import that"),
    ("const X = (y ‸:= 3)", "import that"),
    ("const X = f(a, ‸**b)", "import that"),
    ("on a -> B(‸*c)", "import that"),
    ("entry { x‸++ }", "`+= 1`"),
    ("entry { ‸let x = 1 }", "cannot declare a variable"),
    ("entry { ‸while x { f() } }", "no loops"),
    ("entry { ‸-> B }", "before the braces"),
    ("event a(‸x)", "needs a type"),
    ("event a(x: ‸)", "expected a type"),
    ('event a as ‸f"{b}"', "plain string"),
    ("task t(x: int)‸", "`-> None`"),
    ("enum E { A ‸= 1 }", 'as "stored"'),
    ("‸import os", "from module import"),
    ("‸// note", "starts with `#`"),
    ("‸machine N", "only one machine"),
    ("upgrade from ‸1.5 with f", "whole number"),
]


@pytest.mark.parametrize(("marked", "words"), SLIPS)
def test_a_slip_gets_one_error_at_its_place(marked, words):
    text = f"machine M\n{marked}"
    before = text[: text.index("‸")].split("\n")
    (error,) = errors(text.replace("‸", ""))
    assert error.span[:2] == (len(before), len(before[-1]))
    assert words in f"{error.message} {error.hint}"


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("on go => B", "on go -> B"),
        ("on go → B", "on go -> B"),
        ("on go B", "on go -> B"),
        ("on go when a -> B", "on go if a -> B"),
        ("on go if a && b -> B", "on go if a and b -> B"),
        ("on go if !a -> B", "on go if not a -> B"),
        ("on go if a = 1 -> B", "on go if a == 1 -> B"),
        ("after 30 -> B", "after 30s -> B"),
        ("after 5 minutes -> B", "after 5m -> B"),
        ("stat A { on go -> B }", "state A { on go -> B }"),
        ("final initial state A", "initial final state A"),
        ("entry { rase x }", "entry { raise x }"),
        ("entry { if a {} else if b {} }", "entry { if a {} elif b {} }"),
    ],
)
def test_the_replacement_mends_the_slip(wrong, right):
    (error,) = errors(f"machine M\n{wrong}")
    _, start, _, end = error.span
    assert wrong[:start] + error.replacement + wrong[end:] == right


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("# Nothing.\n", "empty"),
        ("state A", "starts with its header"),
        ("state A\nmachine M", "must come first"),
        ("machin M\nstate A", "found `machin`"),
        ("machine\nstate A", "expected a name"),
    ],
)
def test_the_header(text, words):
    (error,) = errors(text)
    assert words in error.message


def test_one_run_finds_every_error_and_keeps_the_rest():
    report = Report("spec.fsm")
    spec = parse_partial(
        """machine M
event a(x: int y)
event b
stat A(n: ) {
  on a ->
  entry { n = ; f() }
  on b -> B
}
state B {
  on b => A
""",
        report,
    )
    assert [each.span.line for each in report.diagnostics] == [2, 4, 5, 6, 9, 10]
    assert meaning(spec.items) == meaning(
        parsed(
            "machine M; event a; event b;"
            "state A { on a; entry { n; f() }; on b -> B }; state B { on b -> A }"
        ).items
    )


def states(count):
    return "state S {" * count + "}" * count


def nested_ifs(count):
    return "entry {" + "if a {" * (count - 1) + "}" * count


def branches(count):
    return "entry { if a {}" + " elif a {}" * (count - 1) + "}"


def sums(count):
    return "const X = " + "+".join("a" * count)


def arguments(count):
    return "on a -> B(" + "-" * (count - 1) + "a)"


def brackets(count):
    return "const X = " + "(" * count + "a" + ")" * count


def negations(count):
    return "const X = " + "not " * (count - 1) + "a"


def digits(count):
    return "const X = " + "9" * count


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (states, limits.STATE_DEPTH),
        (nested_ifs, limits.STATEMENT_DEPTH),
        (branches, limits.BRANCHES),
        (sums, limits.EXPRESSION_DEPTH),
        (arguments, limits.EXPRESSION_DEPTH),
        (brackets, limits.EXPRESSION_DEPTH),
        (negations, limits.EXPRESSION_DEPTH),
        (digits, limits.NUMBER_CHARACTERS),
    ],
)
def test_limits(make, limit):
    assert parsed(f"machine M\n{make(limit)}").items
    for count in (limit + 1, 5000):
        (error,) = errors(f"machine M\n{make(count)}")
        assert (error.code, error.span.line) == ("limit", 2)


def test_a_huge_file_and_endless_errors_are_refused():
    (error,) = errors("machine M" + " " * limits.FILE_CHARACTERS)
    assert error.code == "limit"
    (error,) = errors("machine M\n" + "a," * limits.FILE_TOKENS)
    assert (error.code, error.span.line) == ("limit", 2)
    (error,) = errors("# A table\n" + "one, two\n" * 100_000)
    assert (error.message, error.span.line) == ("a spec starts with its header", 2)
    assert len(errors("machine M\n" + "$\n" * 1000)) == limits.ERRORS + 1


@pytest.mark.parametrize("seed", range(4))
def test_damaged_specs_give_located_errors_in_plain_words(seed):
    chance = random.Random(seed)
    spare = [*sorted(grammar().types), *"\n\n{}()\"'\\#$\0é“", 'f"{', "3s", "1", "a"]
    for _ in range(60):
        pieces = re.findall(r"\w+|\W", EVERYTHING)
        for _ in range(chance.choice([1, 1, 3, 40])):
            start = chance.randrange(len(pieces))
            end = start + chance.choice([0, 1, 1, 5])
            pieces[start:end] = chance.choices(spare, k=chance.randrange(3))
        text = "".join(pieces[: chance.choice([None, chance.randrange(len(pieces))])])
        report = Report("spec.fsm")
        spec = parse_partial(text, report)
        for error in report.diagnostics:
            assert 1 <= error.span.line <= text.count("\n") + 1
            assert not re.search("NEWLINE|LBRACE|LPAR|ANON|token", error.message)
        if not report.failed:
            assert meaning(parsed(format_spec(text))) == meaning(spec)
