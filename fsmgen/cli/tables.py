"""A store's rows, as operators and their scripts read them."""

import argparse
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec
from wcwidth import wcswidth

from fsmgen.diagnostics import harmless


def add_json_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object a line"
    )


def print_json(row: object) -> None:
    print(msgspec.json.encode(row).decode())


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column with nothing in it is left out."""
    cells = [["" if c is None else harmless(str(c)) for c in row] for row in rows]
    columns = [each for each in zip(heads, *cells, strict=True) if any(each[1:])]
    widths = [max(map(wcswidth, column)) for column in columns]
    for row in zip(*columns, strict=True):
        padded = zip(row, widths, strict=True)
        print("  ".join(c + " " * (w - wcswidth(c)) for c, w in padded).rstrip())


def moment(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    try:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"
    except (OverflowError, OSError, TypeError, ValueError):
        # Past the year 9999, or damaged.
        return str(seconds)
