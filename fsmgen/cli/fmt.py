"""`fsmgen fmt`: lay specs out in the one style."""

from __future__ import annotations

import argparse
from pathlib import Path

from fsmgen.build.discovery import find_specs
from fsmgen.build.errors import Failure
from fsmgen.build.files import read_text, shown, write_atomically
from fsmgen.build.settings import find_root, load_settings
from fsmgen.cli.arguments import add_paths_argument
from fsmgen.cli.rendering import counted, print_diff, print_failure
from fsmgen.diagnostics import harmless
from fsmgen.formatter import FormatError, format_spec

EXAMPLE = "fsmgen fmt --check specs/"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_paths_argument(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show what would change, and fail if anything would",
    )


def run(args: argparse.Namespace) -> int:
    specs = find_specs(args.paths, load_settings(find_root(args.paths)))
    changed = failed = 0
    for spec in specs:
        try:
            changed += _format(spec, check=args.check)
        except Failure as failure:
            print_failure(failure)
            failed += 1
    counts = {
        "to format" if args.check else "formatted": changed,
        "already formatted": len(specs) - changed - failed,
        "with errors": failed,
    }
    summary = [f"{counted(n, 'spec')} {what}" for what, n in counts.items() if n]
    print(", ".join(summary) or "no specs found")
    return 1 if failed or (changed and args.check) else 0


def _format(spec: Path, *, check: bool) -> bool:
    """Whether the spec differed from the style."""
    text, name = read_text(spec), shown(spec)
    try:
        formatted = format_spec(text, name)
    except FormatError as error:
        raise Failure(error.diagnostics, text) from None
    if formatted == text:
        return False
    if check:
        print_diff(text, formatted, name, name)
    else:
        write_atomically(spec, formatted)
        print(f"formatted {harmless(name)}")
    return True
