"""`fsmgen upgrade`: bring an application's stored instances in line with its specs."""

import argparse
import sys

from fsmgen.cli.rendering import counted
from fsmgen.cli.stores import add_application_argument, application
from fsmgen.diagnostics import harmless

EXAMPLE = "fsmgen upgrade shop:store --dry-run"

# One faulty upgrade function fails on every instance alike.
_MOST_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_application_argument(parser)
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="try the upgrades on every stored instance, and write nothing",
    )


def run(args: argparse.Namespace) -> int:
    with application(args.application) as app:
        results = app.wait(app.store.upgrade(dry_run=args.dry_run))
    verb = "would upgrade" if args.dry_run else "upgraded"
    for machine, (upgraded, current, failures) in results.items():
        for failure in failures[:_MOST_SHOWN]:
            print(harmless(f"error: {failure}"), file=sys.stderr)
        if len(failures) > _MOST_SHOWN:
            print(f"... and {len(failures) - _MOST_SHOWN:,} more", file=sys.stderr)
        print(
            f"{machine}: {verb} {counted(upgraded, 'instance')};"
            f" {current:,} up to date, {len(failures):,} failed"
        )
    return 1 if any(each.failures for each in results.values()) else 0
