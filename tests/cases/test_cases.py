import ast
import importlib
from pathlib import Path

import pytest

import fsmgen
from tests.cases.expectations import (
    CASES,
    USE,
    actual_files,
    compile_case,
    expected_files,
)

RUNNABLE = [each.name for each in CASES if (each / USE).exists()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_gives_what_is_expected(case):
    expected = expected_files(case)
    assert expected
    assert actual_files(case) == expected, "run `python -m tests.cases.expectations`"


@pytest.mark.parametrize("name", RUNNABLE)
def test_an_expected_module_runs(name):
    module = importlib.import_module(f"tests.cases.{name}.expected")
    importlib.import_module(f"tests.cases.{name}.use").use(module)


def codes_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(
                func=ast.Attribute(attr="error" | "_error" | "warning"),
                args=[_, ast.Constant(value=code), *_],
            ):
                yield code


def test_every_kind_of_finding_has_a_case_and_a_hint():
    stages = [
        Path(fsmgen.__file__).parent / name for name in ("model", "plans", "checks")
    ]
    paths = [path for stage in stages for path in stage.glob("*.py")]
    codes = {code for path in paths for code in codes_in(path)}
    findings = [each for case in CASES for each in compile_case(case).diagnostics]
    assert {each.code for each in findings} == codes | {"syntax"}
    assert [each.message for each in findings if not each.hint] == []
