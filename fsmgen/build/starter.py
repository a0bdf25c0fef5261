"""The files that `fsmgen init` gives a project."""

from __future__ import annotations

import tomllib
from pathlib import Path

from fsmgen.build.errors import Failure
from fsmgen.build.files import read_text, shown
from fsmgen.build.settings import (
    DEFAULT_OUT,
    DEFAULT_SPECS,
    SETTINGS_FILE,
    Settings,
    read_table,
)

_SETTINGS = f"""\
[tool.fsmgen]
specs = "{DEFAULT_SPECS}"
out = "{DEFAULT_OUT}"
"""

# Lets the first test import the output, in a project that is not installed.
_PYTEST_SETTINGS = """\
[tool.pytest.ini_options]
pythonpath = ["."]
"""
_PYTEST_FILES = ("pytest.ini", "pytest.toml", "tox.ini", "setup.cfg")

_SPEC = """\
# A turnstile that lets one person through for each fare.
machine Turnstile

const FARE = 50

context(takings: int = 0)

event coin(cents: int)
event push

action refund(cents: int)

initial state Locked {
  on coin if event.cents >= FARE -> Unlocked { takings += event.cents }
  on coin { refund(event.cents) }
}

state Unlocked {
  on push -> Locked
}
"""

_TEST = """\
{statement} turnstile


def test_a_fare_lets_one_person_through() -> None:
    state, effects = turnstile.start().coin(50)
    assert isinstance(state, turnstile.Unlocked)
    assert effects == ()

    locked = state.push()  # mypy would reject a second `.push()`.
    assert locked.context.takings == 50


def test_too_little_is_refunded() -> None:
    state, effects = turnstile.start().coin(20)
    assert isinstance(state, turnstile.Locked)
    assert effects == (turnstile.RefundEffect(cents=20),)
"""


def starter_files(settings: Settings) -> dict[Path, str]:
    """A spec, then a test of it."""
    package = ".".join(settings.package)
    statement = f"from {package} import" if package else "import"
    return {
        settings.specs / "turnstile.fsm": _SPEC,
        settings.root / "tests/test_turnstile.py": _TEST.format(statement=statement),
    }


def add_settings(root: Path) -> bool:
    """Append what pyproject.toml lacks, keeping each byte. False if it has settings."""
    file = root / SETTINGS_FILE
    if read_table(file) is not None:
        return False
    old = read_text(file) if file.exists() else ""
    tables = [_SETTINGS]
    if "pytest" not in tomllib.loads(old).get("tool", {}) and not any(
        (root / name).exists() for name in _PYTEST_FILES
    ):
        tables.append(_PYTEST_SETTINGS)
    gap = "" if not old else "\n" if old.endswith("\n") else "\n\n"
    addition = gap + "\n".join(tables)
    try:
        tomllib.loads(old + addition)
    except tomllib.TOMLDecodeError:
        hint = f"add these settings yourself:\n{_SETTINGS.strip()}"
        raise Failure(f"cannot add a table to {shown(file)}", hint=hint) from None
    newline = "\r\n" if old and b"\r\n" in file.read_bytes() else "\n"
    with open(file, "a", encoding="utf-8", newline=newline) as stream:
        stream.write(addition)
    return True
