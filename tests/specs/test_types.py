"""What the type checkers say about the committed modules, from one run of each."""

import ast
import re
from functools import cache
from typing import get_args

import pytest

from tests.specs import checkers
from tests.specs.allowed_calls import Chart
from tests.specs.checkers import ROOT, within

NAMES = sorted(each.stem for each in (ROOT / "specs").glob("*.fsm"))
MODULES = [ROOT / "generated" / f"{name}.py" for name in NAMES]
CLAIMS = ROOT / "tests/specs/type_claims.py"
BAD_CALL = ROOT / "tests/specs/bad_call.py"
# Lines before the first call. An accepted call is an error too if it gives `Any`.
PREAMBLE = "# mypy: disallow-any-expr\nfrom generated import {} as machine\n"

every_spec = pytest.mark.parametrize("name", NAMES)


@cache
def chart(name):
    return Chart(ROOT / "specs" / f"{name}.fsm")


def match_lines(name):
    """A `match` over every member of a union, then one for each member left out."""
    lines = [f"from generated import {name} as machine", "import typing"]
    for union in ("State", "Event", "Effect"):
        members = get_args(getattr(chart(name).module, union))
        for omitted in (None, *members) if members else ():
            cases = [f"machine.{m.__name__}()" for m in members if m is not omitted]
            lines += [
                f"def match{len(lines)}(value: machine.{union}) -> None:",
                "  match value:",
                f"    case {' | '.join(cases)}: pass",
                "    case _: typing.assert_never(value)"
                + ("  # rejected" if omitted else ""),
            ]
    return lines


def rejected(lines):
    return {n for n, line in enumerate(lines, 1) if line.endswith("# rejected")}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("users")
    for name in NAMES:
        calls = "\n".join(each.line for each in chart(name).calls())
        (folder / f"calls_{name}.py").write_text(PREAMBLE.format(name) + calls)
        (folder / f"match_{name}.py").write_text("\n".join(match_lines(name)))
    return [*folder.iterdir(), CLAIMS, BAD_CALL, *MODULES]


@pytest.fixture(scope="module", params=["mypy", "pyright"])
def errors(request, files, tmp_path_factory):
    if request.param == "mypy":
        return checkers.mypy_errors(files, tmp_path_factory)
    return checkers.pyright_errors(files)


@every_spec
def test_a_call_is_accepted_if_and_only_if_the_spec_allows_it(name, errors):
    found = within(errors, f"calls_{name}.py")
    calls = dict(enumerate(chart(name).calls(), PREAMBLE.count("\n") + 1))
    assert {each.allowed for each in calls.values()} == {True, False}
    assert found.keys() <= calls.keys()
    wrong = {
        call.line: found.get(line, "accepted")
        for line, call in calls.items()
        if call.allowed == (line in found)
    }
    assert wrong == {}


@every_spec
def test_a_match_that_omits_a_member_fails(name, errors):
    expected = rejected(match_lines(name))
    assert expected
    assert within(errors, f"match_{name}.py").keys() == expected


def test_types_stay_true(errors):
    lines = CLAIMS.read_text().splitlines()
    found, expected = within(errors, CLAIMS.name), rejected(lines)
    wrong = {lines[n - 1]: found.get(n, "accepted") for n in found.keys() ^ expected}
    assert wrong == {}


def test_the_demo_has_one_bad_call(errors):
    (message,) = within(errors, BAD_CALL.name).values()
    assert '"retry"' in message and '"Loading"' in message


@every_spec
def test_a_module_passes_the_type_checker(name, errors):
    assert within(errors, f"{name}.py") == {}


def test_the_modules_pass_ruff():
    assert checkers.ruff_errors(MODULES) == {}


def public_annotations(body):
    for node in body:
        match node:
            case ast.AnnAssign(target=ast.Name(id=name)) if name[0] != "_":
                yield from filter(None, [node.annotation, node.value])
            case ast.ClassDef(name=name) if name[0] != "_":
                yield from public_annotations(node.body)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name[0] != "_":
                yield from (node.args, node.returns)


@every_spec
def test_no_any_shows_through_the_public_api(name):
    text = (ROOT / "generated" / f"{name}.py").read_text(encoding="utf-8")
    shown = [ast.unparse(each) for each in public_annotations(ast.parse(text).body)]
    assert "tuple[State, tuple[Effect, ...]]" in shown
    assert [each for each in shown if re.search(r"\bAny\b|\.\.\.,", each)] == []
    assert not re.search(r"# *(type|pyright): *ignore|# *noqa", text)
