"""`fsmgen run`: step through a machine in virtual time."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from fsmgen.build.errors import Failure, UsageError
from fsmgen.build.files import shown
from fsmgen.build.loading import LoadedSpec, load_spec
from fsmgen.cli.arguments import timestamp
from fsmgen.cli.rendering import painted, wants_colour
from fsmgen.diagnostics import harmless
from fsmgen.simulator.dialogue import Dialogue
from fsmgen.simulator.json_lines import parse_json, replay, to_line
from fsmgen.simulator.simulation import BadInput, Simulation, StartFailed
from fsmgen.simulator.views import Row

EXAMPLE = "fsmgen run specs/fetcher.fsm"

_STYLES = {"error": "1;31", "ignored": "33", "active": "1;32"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spec", type=Path, metavar="SPEC")
    parser.add_argument(
        "--json", action="store_true", help="read and write lines of JSON"
    )
    parser.add_argument(
        "--context",
        type=_json_object,
        default={},
        metavar="JSON",
        help="context fields to start with, as a JSON object",
    )
    parser.add_argument(
        "--now",
        type=timestamp,
        default=0.0,
        metavar="TIME",
        help="when virtual time starts (default: 1970-01-01T00:00Z)",
    )


def run(args: argparse.Namespace) -> int:
    loaded = load_spec(args.spec)
    locate = partial(_locate, loaded, args.spec)
    options: dict[str, Any] = {"now": args.now, "locate": locate}
    try:
        if args.json:
            answers = replay(loaded.module, _input_lines(), args.context, **options)
            return _print_answers(answers)
        simulation = Simulation(loaded.module, args.context, **options)
    except BadInput as error:
        hint = """give context fields like this: --context '{"name": "value"}'"""
        raise UsageError(str(error), hint=hint) from error
    except StartFailed as error:
        raise Failure(str(error)) from error
    _converse(Dialogue(simulation))
    return 0


def _input_lines() -> Iterable[bytes]:
    return (line for chunk in sys.stdin.buffer for line in chunk.splitlines())


def _print_answers(answers: Iterable[dict[str, Any]]) -> int:
    started = False
    for answer in answers:
        sys.stdout.buffer.write(f"{to_line(answer)}\n".encode())
        sys.stdout.buffer.flush()
        started = bool(answer["active"])
    return 0 if started else 1


def _converse(dialogue: Dialogue) -> None:
    _show(dialogue.opening())
    for line in _lines(dialogue):
        _show(dialogue.reply(line))
        if dialogue.over:
            return


def _lines(dialogue: Dialogue) -> Iterable[str]:
    if sys.stdin.isatty() and sys.stdout.isatty():
        from fsmgen.simulator.terminal import typed_lines

        print("Type an event, or :help. Tab completes.")
        yield from typed_lines(dialogue)
        return
    for raw in _input_lines():
        line = raw.decode("utf-8-sig", errors="replace").strip()
        print(dialogue.prompt + harmless(line))
        yield line


def _show(rows: Iterable[Row]) -> None:
    colour = wants_colour(sys.stdout)
    for label, text in rows:
        margin = f"  {label:<9}" if label else ""
        if colour:
            margin = painted(margin, _STYLES.get(label, "2"))
        print(margin + harmless(text), flush=True)


def _locate(loaded: LoadedSpec, spec: Path, error: BaseException) -> str | None:
    span = loaded.origin_of(error)
    return span and f"{shown(spec)}:{span.line}:{span.column + 1}"


def _json_object(text: str) -> object:
    try:
        value = parse_json(text)
    except BadInput as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('expected an object, such as {"limit": 3}')
    return value
