"""Lays generated code out with black, the same way on every machine."""

from __future__ import annotations

import black
from black.mode import TargetVersion

_MODE = black.Mode(target_versions={TargetVersion.PY311})


def format_code(text: str) -> str:
    return black.format_str(text, mode=_MODE)
