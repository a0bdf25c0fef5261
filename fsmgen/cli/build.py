"""`fsmgen build`: compile specs, or tell whether their output is up to date."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from fsmgen.build.errors import Failure, file_error
from fsmgen.build.outputs import Change
from fsmgen.build.project import build
from fsmgen.build.settings import DIAGRAM_SUFFIXES, Settings
from fsmgen.cli.outcomes import add_common_arguments, report, settings_for
from fsmgen.cli.rendering import counted, print_diff, print_failure
from fsmgen.diagnostics import Diagnostic, harmless

EXAMPLE = "fsmgen build specs/order.fsm --out generated"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="where to write (default: generated)"
    )
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument(
        "--check",
        action="store_true",
        help="write nothing; show a diff and fail if the output is not up to date",
    )
    modes.add_argument(
        "--watch", action="store_true", help="build again whenever a file changes"
    )
    parser.add_argument(
        "--diagrams",
        action="append",
        nargs="?",
        const="mermaid",
        choices=list(DIAGRAM_SUFFIXES),
        help="keep a diagram beside each module (default: mermaid); may be repeated",
    )
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.watch:
        return _watch(args)
    return _compare(args) if args.check else _write(args)


def _settings(args: argparse.Namespace) -> Settings:
    settings = settings_for(args, args.out)
    diagrams = dict.fromkeys([*settings.diagrams, *(args.diagrams or ())])
    return settings._replace(diagrams=tuple(diagrams))


def _write(args: argparse.Namespace) -> int:
    settings = _settings(args)
    outcome = build(settings, args.paths)
    if args.format == "text":
        for change in outcome.changes:
            verb = "removed" if change.new is None else "wrote"
            print(verb, harmless(settings.relative(change.file)), file=sys.stderr)
    state = "built" if outcome.changes else "up to date"
    return report(outcome, settings, args, f"{counted(outcome.specs, 'spec')} {state}")


def _compare(args: argparse.Namespace) -> int:
    settings = _settings(args)
    outcome = build(settings, args.paths, "compare")
    for change in outcome.changes:
        path = settings.relative(change.file)
        outcome.findings.append(_drift(change, path))
        if args.format == "text":
            _print_change(change, path)
    success = f"{counted(outcome.specs, 'spec')} up to date"
    return report(outcome, settings, args, success)


def _drift(change: Change, path: str) -> Diagnostic:
    if change.old is None:
        code, message = "missing-output", "this file is missing"
    elif change.new is None:
        code, message = "orphaned-output", "no spec gives this file any more"
    else:
        code, message = "changed-output", "this file differs from what its spec gives"
    return file_error(path, code, message, "run `fsmgen build`")


def _print_change(change: Change, path: str) -> None:
    print_diff(
        change.old or "",
        change.new or "",
        "/dev/null" if change.old is None else f"a/{path}",
        "/dev/null" if change.new is None else f"b/{path}",
    )


def _watch(args: argparse.Namespace) -> int:
    from fsmgen.build.watching import rounds

    for _ in rounds(_settings(args), args.paths):
        try:
            _write(args)
        except Failure as failure:
            print_failure(failure)
        except OSError as error:
            print_failure(Failure(str(error)))
        sys.stdout.flush()
        print("watching for changes; Ctrl-C stops", file=sys.stderr)
    return 0
