"""`fsmgen retry`: make failed work due again, or give it up."""

import argparse
import time
from functools import partial

from fsmgen.build.errors import UsageError
from fsmgen.cli.rendering import counted
from fsmgen.cli.stores import add_store_arguments, opened, owner_of
from fsmgen.diagnostics import harmless
from fsmgen.durable import catalog

EXAMPLE = "fsmgen retry orders.db order-17"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_arguments(parser)
    parser.add_argument("ids", nargs="*", metavar="ID", help="the instances")
    parser.add_argument(
        "--all", action="store_true", help="every instance that is stuck"
    )
    parser.add_argument(
        "--skip",
        action="store_true",
        help="give up the parked action for good, so that the work behind it goes ahead",
    )


def run(args: argparse.Namespace) -> int:
    if bool(args.ids) == args.all:
        raise UsageError("name some instances, or else give --all")
    mend = catalog.skip if args.skip else catalog.retry
    with opened(args) as (database, machines):
        chosen = [(owner_of(id, database, machines), id) for id in args.ids]
        for machine in machines if args.all else []:
            stuck = partial(catalog.find, machine=machine, state=None, stuck=True)
            chosen += [(machine, each.id) for each in database.read(stuck)]
        for machine, id in chosen:
            work = partial(mend, machine=machine, id=id, now=time.time())
            outcome = _outcome(database.write(work), args.skip)
            print(harmless(f"{machine} {id}: {outcome}"))
    if not chosen:
        print("no instance is stuck")
    return 0


def _outcome(count: int, is_skipped: bool) -> str:
    if is_skipped:
        return "skipped its parked action" if count else "no action is parked"
    return f"{counted(count, 'failure')} to try again" if count else "nothing failed"
