"""`fsmgen check`: the findings of a build, with nothing written."""

from __future__ import annotations

import argparse

from fsmgen.build.project import build
from fsmgen.cli.outcomes import add_common_arguments, report, settings_for
from fsmgen.cli.rendering import counted

EXAMPLE = "fsmgen check specs/order.fsm --strict"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)


def run(args: argparse.Namespace) -> int:
    settings = settings_for(args)
    outcome = build(settings, args.paths, "check")
    success = f"{counted(outcome.specs, 'spec')} checked, no errors"
    return report(outcome, settings, args, success)
