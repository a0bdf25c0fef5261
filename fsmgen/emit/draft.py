"""Generated code before formatting, with the way back from each part to the spec."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from fsmgen.diagnostics import Span


class Origin(NamedTuple):
    """`code`, a stretch of one generated line, was written at `spec`."""

    code: Span
    spec: Span


class StoredField(NamedTuple):
    """A field of a generated class that snapshots hold, and its type in the spec."""

    owner: str
    name: str
    spec: Span


@dataclass(frozen=True)
class Draft:
    """A complete module. Formatting changes its layout and nothing else."""

    text: str
    origins: tuple[Origin, ...]
    stored_fields: tuple[StoredField, ...]

    def origin_of(self, code: Span) -> Span | None:
        """The spec's text behind `code`: the tightest fit, else the nearest on its line."""
        on_line = [each for each in self.origins if each.code.line == code.line]
        around = [
            each
            for each in on_line
            if each.code.column <= code.column
            and code.end_column <= each.code.end_column
        ]
        if around:
            return min(around, key=_width).spec
        if on_line:
            return min(
                on_line,
                key=lambda each: (abs(each.code.column - code.column), -_width(each)),
            ).spec
        return None


def _width(origin: Origin) -> int:
    return origin.code.end_column - origin.code.column
