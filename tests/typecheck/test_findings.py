"""mypy's findings arrive at their place in the spec, in the spec's words."""

from dataclasses import replace

import pytest

from tests.build.projects import LIGHT
from tests.typecheck.batch import check_specs, check_subjects, subject_of

MODULES = {
    "helpers": """\
import asyncio
from decimal import Decimal
raise SystemExit("a build must not execute this")
async def ready(n: int) -> bool: return True
async def untyped_ready(n): return True
def later() -> asyncio.Future[bool]: ...
def untyped(x): return x
def score(name: str, *, weight: int = 1) -> int: return 1
def nothing() -> None: ...
not_our_problem: int = "x"
""",
    "unparsable": "\ndef f(:\n",
    "indirect": "import unparsable\ndef g() -> bool: return True\n",
}

TEMPLATE = """\
machine M
from helpers import ready, untyped_ready, later, untyped, score, nothing
record Line(sku: str)
context(count: int = 0, name: str = "", note: str | None = None, lines: list[Line] = [])
event go(n: int)
event back
action say(text: str)
state Idle {{ on go {} }}
state Busy(url: str) {{ on back -> Idle }}
"""

# What follows `on go`; the text that is pointed at; the message; part of the hint.
MISTAKES = [
    ("-> Busy(event.n)", "event.n", "`url` needs `str`, but this is `int`", "str(event.n)"),
    ("{ say(count) }", "count", "`text` needs `str`, but this is `int`", "str(count)"),
    ("{ count = count / 2 }", "count / 2", "`count` needs `int`, but this is `float`", "//"),
    ("{ name = note }", "note", "`name` needs `str`, but this is `str | None`", "note is not None"),
    ("{ name = None }", "None", "`name` needs `str`, but this is `None`", "`str | None`"),
    ("{ name = lines }", "lines", "`name` needs `str`, but this is `list[Line]`", ""),
    ("{ lines = [Line(3)] }", "3", "`sku` needs `str`, but this is `int`", ""),
    ("{ lines += [3] }", "3", "this item is `int`, but the others here are `Line`", ""),
    ("{ send back after (name) }", "name", "a delay cannot be `str`", "timedelta"),
    ("if score(count)", "count", "`name` of `score` needs `str`, but this is `int`", ""),
    ('if "日本語😀" == name and score(count)', "count", "`name` of `score` needs", ""),
    ("if name > 3", "3", "`>` does not work between `str` and `int`", ""),
    ('if count == "3"', 'count == "3"', "this compares `int` with `Literal['3']`", ""),
    ("if note.upper()", "note.upper", "this value may be None", "is not None"),
    ("if name.uper()", "name.uper", "`str` has no attribute `uper`", "`upper`"),
    ("if lines[name]", "lines[name]", "`list` cannot be indexed by `str`", ""),
    ("if score", "score", "`score` is a function, and so is always true", "call it"),
    ("if nothing()", "nothing()", "`nothing` returns nothing", "action"),
    ("if score()", "score()", "missing positional argument `name` in call to `score`", ""),
    ("if ready(count)", "ready(count)", "this call is async", "task"),
    ("if count and not ready(1)", "ready(1)", "this call is async", "task"),
    ("if untyped_ready(1)", "untyped_ready(1)", "this call is async", "task"),
    ("if later()", "later()", "this call is async", "task"),
    ("if any(map(ready, [1]))", "ready", "this function is async", "task"),
    ("{ name = str(ready(1)) }", "ready(1)", "this call is async", "task"),
    ("{ count = ready(1) }", "ready(1)", "this call is async", "task"),
]  # fmt: skip

IMPORTING = (
    "machine M\nfrom {} import {name}\nevent go\nstate A {{ on go if {name}() -> A }}\n"
)
BAD_IMPORTS = [
    ("nowhere", "f", "nowhere", "there is no module `nowhere`"),
    ("helpers", "scor", "scor", "`helpers` has nothing called `scor`"),
    ("helpers", "Decimal", "Decimal", "`helpers` only imports `Decimal`"),
    ("indirect", "g", "indirect", "unparsable.py:"),
]

SPECS = {
    **{case: TEMPLATE.format(case[0]) for case in MISTAKES},
    **{case: IMPORTING.format(case[0], name=case[1]) for case in BAD_IMPORTS},
    "sound": TEMPLATE.format("if note is not None and score(note) -> Busy(note)"),
    "untyped": TEMPLATE.format("if untyped(count) { count = untyped(1) }"),
    "upgrade": LIGHT.replace("Light", "Light version 2")
    + "from helpers import score\nupgrade from 1 with score\n",
    "inlined": LIGHT + "context(n: int = 0)\nevent a\nevent b\non a, b -> Bad\n"
    'state Bad { entry { n = "x" } }\n',
    "settings": """machine M; enum Mode { DEV, LIVE }; event go
        const MODE = Mode.DEV; const SHOP = "a"; const LOW = -1; const SAME = LOW
        state A { on go if MODE == Mode.LIVE or SHOP in ("b", "c") or SAME == 2 -> A }""",
    "checks": """machine M; from helpers import ready
        context(n: int = 0, states: int | None = None); final state A
        check never ready(n)
        check always not active(A) or n <= "3"
        check always states is None or active(A) and states > n""",
}


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return check_specs(SPECS, MODULES, tmp_path_factory)


@pytest.mark.parametrize("case", MISTAKES, ids=lambda case: case[0])
def test_a_mistake_gives_one_located_error(found, case):
    _, place, message, hint = case
    [(text, finding)] = found[case]
    assert (text, finding.span.line, finding.severity) == (place, 8, "error")
    assert finding.message.startswith(message)
    assert finding.hint and hint in finding.hint


@pytest.mark.parametrize("case", BAD_IMPORTS, ids=lambda case: case[2])
def test_a_bad_import_is_located(found, case):
    [(text, finding)] = found[case]
    assert (text, finding.span.line, finding.severity) == (case[2], 2, "error")
    assert case[3] in finding.message


def test_errors_inside_imported_modules_are_not_the_specs(found):
    assert found["sound"] == []


def test_the_conditions_of_checks_are_checked(found):
    assert [text for text, _ in found["checks"]] == ["ready(n)", '"3"']


def test_a_constant_may_be_compared_with_another_fixed_value(found):
    assert found["settings"] == []


def test_an_untyped_function_only_warns(found):
    assert [(text, each.severity) for text, each in found["untyped"]] == [
        ("untyped(count)", "warning"),
        ("untyped(1)", "warning"),
    ]


def test_an_upgrade_must_turn_a_dict_into_a_dict(found):
    [(text, finding)] = found["upgrade"]
    assert finding.message.startswith(f"`{text}` cannot serve as an upgrade")


def test_a_block_that_is_inlined_many_times_is_reported_once(found):
    assert [text for text, _ in found["inlined"]] == ['"x"']


def test_a_finding_points_to_the_declaration_or_offers_a_fix(found):
    [(_, wrong_argument)] = found[MISTAKES[0]]
    assert [note.span.line for note in wrong_argument.notes] == [9]
    [(_, misspelt)] = found[next(each for each in MISTAKES if "uper(" in each[0])]
    assert misspelt.replacement == "name.upper"


def test_bad_code_from_no_place_in_the_spec_is_called_a_fault(tmp_path_factory):
    subjects = []
    for number, extra in enumerate(['slip: int = "x"\n', "def (\n"]):
        subject = subject_of(LIGHT, f"generated.faulty{number}")
        draft = replace(subject.draft, text=subject.draft.text + "\n" + extra)
        subjects.append(replace(subject, draft=draft))
    for [finding] in check_subjects(subjects, {}, tmp_path_factory):
        assert finding.span.line == 1
        assert "a fault in fsmgen" in finding.hint
