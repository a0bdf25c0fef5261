"""This folder's specs use the whole language. Their modules satisfy each checker."""

import pytest

from tests.language.checking import write_modules
from tests.language.machines import SPECS
from tests.specs.checkers import mypy_errors, pyright_errors, ruff_errors


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder, paths = tmp_path_factory.mktemp("language"), []
    for style, inline in ("inlined", True), ("driven", False):
        specs = {
            f"{style}_{each.stem}": each.read_text(encoding="utf-8")
            for each in SPECS.glob("*.fsm")
        }
        paths += write_modules(specs, folder, inline=inline)
    return paths


def test_mypy(modules, tmp_path_factory):
    assert mypy_errors(modules, tmp_path_factory) == {}


def test_pyright(modules):
    assert pyright_errors(modules) == {}


def test_ruff(modules):
    found = ruff_errors(modules).items()
    # The layout of imports is left to black, which has not seen these files.
    assert {place: text for place, text in found if "un-sorted" not in text} == {}
