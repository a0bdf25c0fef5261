"""`fsmgen instances`: what the stored instances are doing."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice

from fsmgen.cli.arguments import whole_number
from fsmgen.cli.stores import add_store_arguments, opened
from fsmgen.cli.tables import add_json_argument, moment, print_json, print_table
from fsmgen.diagnostics import harmless
from fsmgen.durable import Summary, catalog
from fsmgen.durable.database import Database

EXAMPLE = "fsmgen instances orders.db --state AwaitingPayment"

_PAGE = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_arguments(parser)
    parser.add_argument(
        "--state", metavar="NAME", help="only those in this state, or inside it"
    )
    parser.add_argument(
        "--stuck", action="store_true", help="only those that need an operator"
    )
    parser.add_argument(
        "--count", action="store_true", help="show how many are in each state"
    )
    parser.add_argument(
        "--limit", type=whole_number, metavar="N", help="list at most this many"
    )
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    with opened(args) as (database, machines):
        show = _show_counts if args.count else _show_instances
        if not show(database, machines, args):
            print("no instances found", file=sys.stderr)
            if args.state is not None:
                _suggest_states(database, machines, args.state)
    return 0


def _show_instances(
    database: Database, machines: list[str], args: argparse.Namespace
) -> bool:
    found = islice(_matching(database, machines, args), args.limit)
    has_any = False
    # In pages, so that a million instances need no more memory than a thousand.
    while page := list(islice(found, _PAGE)):
        has_any = True
        if args.json:
            for summary in page:
                print_json(summary)
        else:
            heads = "MACHINE ID VERSION STATE STEPS UPDATED DUE PROBLEM".split()
            print_table(heads, map(_cells, page))
    return has_any


def _cells(each: Summary) -> tuple[object, ...]:
    facts = each.machine, each.id, each.version, each.state, each.steps
    return *facts, moment(each.updated), moment(each.due), each.problem


def _matching(
    database: Database, machines: list[str], args: argparse.Namespace
) -> Iterator[Summary]:
    find = partial(catalog.find, state=args.state, stuck=args.stuck, limit=_PAGE)
    for machine in machines:
        after = ""
        while page := database.read(partial(find, machine=machine, after=after)):
            yield from page
            if len(page) < _PAGE:
                break
            after = page[-1].id


def _show_counts(
    database: Database, machines: list[str], args: argparse.Namespace
) -> bool:
    count = partial(catalog.counts, state=args.state, stuck=args.stuck)
    rows = [
        (machine, *row)
        for machine in machines
        for row in database.read(partial(count, machine=machine)).items()
    ]
    if args.json:
        for machine, state, number in rows:
            print_json({"machine": machine, "state": state, "count": number})
    else:
        print_table(("MACHINE", "STATE", "COUNT"), rows)
    return bool(rows)


def _suggest_states(database: Database, machines: list[str], wanted: str) -> None:
    """`Unpaid` is an easy slip for `Open.Unpaid`."""
    occupied = {
        name
        for machine in machines
        for name in database.read(partial(catalog.occupied, machine=machine))
    }
    if occupied and wanted not in occupied:
        names = harmless(", ".join(sorted(occupied)))
        print(f"  hint: the states in use are {names}", file=sys.stderr)
