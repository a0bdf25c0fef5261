"""`fsmgen history`: how a stored instance got where it is, and what it has yet to do."""

import argparse
import re
import time
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from fsmgen.build.errors import UsageError
from fsmgen.cli.arguments import timestamp, whole_number
from fsmgen.cli.rendering import counted
from fsmgen.cli.stores import add_store_arguments, opened, owner_of
from fsmgen.cli.tables import add_json_argument, moment, print_json, print_table
from fsmgen.durable import PendingJob, Record, catalog, pruning

EXAMPLE = "fsmgen history orders.db order-17"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_EVENT = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_store_arguments(parser)
    parser.add_argument("id", nargs="?", metavar="ID", help="the instance")
    parser.add_argument(
        "--last", type=whole_number, metavar="N", help="show only the last N steps"
    )
    add_json_argument(parser)
    group = parser.add_argument_group("pruning, of one instance or of all")
    group.add_argument(
        "--prune", action="store_true", help="delete steps instead of showing them"
    )
    group.add_argument(
        "--before",
        type=_time,
        metavar="TIME",
        help="those older than an age, such as 90d, or than 2030-01-31T09:00Z",
    )
    group.add_argument(
        "--keep", type=whole_number, metavar="N", help="never an instance's last N"
    )


def run(args: argparse.Namespace) -> int:
    has_bound = args.before is not None or args.keep is not None
    if args.prune != has_bound:
        raise UsageError("--prune goes with --before, --keep or both")
    if args.id is None and not args.prune:
        raise UsageError("name an instance", hint="`fsmgen instances` lists them")
    with opened(args) as (database, machines):
        if args.id is not None:
            machines = [owner_of(args.id, database, machines)]
        if args.prune:
            prune = partial(pruning.prune, before=args.before, keep=args.keep)
            count = sum(prune(database, machine, args.id) for machine in machines)
            print(f"pruned {counted(count, 'step')}")
            return 0
        chosen = {"machine": machines[0], "id": args.id}
        records = database.read(partial(catalog.history, **chosen, last=args.last))
        jobs = database.read(partial(catalog.pending, **chosen))
    (_print_lines if args.json else _print_tables)(records, jobs)
    return 0


def _print_lines(records: list[Record[Any]], jobs: list[PendingJob]) -> None:
    for record in records:
        fields = msgspec.structs.asdict(record)
        fields["data"] = data = _parsed(record.data)
        fields["event"] = data.get("event") if isinstance(data, dict) else None
        print_json(fields)
    for job in jobs:
        print_json({"pending": job})


def _print_tables(records: list[Record[Any]], jobs: list[PendingJob]) -> None:
    print_table(
        "STEP TIME CAUSE EVENT STATE JOBS KEY NOTE".split(),
        [
            (r.number, moment(r.time), r.cause, _event(r), r.target)
            + (", ".join(r.jobs), r.key, r.note)
            for r in records
        ],
    )
    if jobs:
        print()
        print_table(
            "PENDING STATUS ATTEMPTS DUE ERROR".split(),
            [(j.name, j.status, j.attempts, moment(j.due), j.error) for j in jobs],
        )


def _event(record: Record[Any]) -> str | None:
    """Like a call, and cut short: `--json` has the whole."""
    if record.cause == "start" or record.data is None:
        return None
    text, fields = record.data, _parsed(record.data)
    if isinstance(fields, dict):
        text = str(fields.pop("event", ""))
        pairs = [f"{k}={msgspec.json.encode(v).decode()}" for k, v in fields.items()]
        text += f"({', '.join(pairs)})" if pairs else ""
    return text if len(text) <= _LONGEST_EVENT else f"{text[: _LONGEST_EVENT - 3]}..."


def _parsed(data: str | None) -> object:
    """Damaged data is shown as it is."""
    with suppress(ValueError):
        return data and msgspec.json.decode(data)
    return data


def _time(text: str) -> float:
    if age := re.fullmatch(r"([0-9]{1,12})([smhd])", text):
        return time.time() - int(age[1]) * _SECONDS[age[2]]
    try:
        return timestamp(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, or an age such as 90d") from None
