"""Arguments, and kinds of value, that several commands take."""

import argparse
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path


def add_paths_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="specs, or folders of them (default: the project's specs folder)",
    )


def whole_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text):
        raise argparse.ArgumentTypeError("expected a whole number, such as 10")
    return int(text)


def timestamp(text: str) -> float:
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo is not None:
            return moment.timestamp()
    raise argparse.ArgumentTypeError(
        "expected a time with its zone, such as 2030-01-31T09:00Z"
    )
