"""`fsmgen chat`: talk to an imported agent, in a terminal or over a pipe."""

from __future__ import annotations

import argparse
import contextlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from fsmgen import agents
from fsmgen.build.errors import Failure, UsageError
from fsmgen.build.files import read_text, shown
from fsmgen.build.loading import load_spec, load_text
from fsmgen.cli.chat_console import Console, note
from fsmgen.cli.chat_input import Lines, read_event
from fsmgen.cli.rendering import print_findings
from fsmgen.diagnostics import Report
from fsmgen.importers.agent_service import import_agent_service
from fsmgen.runtime import Runner, RunnerError, StepFailed

EXAMPLE = "fsmgen chat search_chat.yaml --store chats.db --id ada"

# How long a killed chat keeps another from taking over its unfinished answer.
_LEASE = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="Agent Service YAML, or a spec imported from it",
    )
    parser.add_argument(
        "--store",
        metavar="DATABASE",
        help="keep the conversation in this SQLite file or at this PostgreSQL URL",
    )
    parser.add_argument(
        "--id",
        metavar="NAME",
        help="the stored conversation to begin or resume (default: default)",
    )
    parser.add_argument(
        "--model",
        metavar="NAME",
        help="the model for every node (default: OPENAI_MODEL, else the file's)",
    )
    parser.add_argument(
        "--max-calls",
        type=int,
        default=50,
        metavar="N",
        help="how many nodes may ask the model between two inputs (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=300,
        metavar="SECONDS",
        help="the time for one node's answer (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    if args.id is not None and not args.store:
        raise UsageError("`--id` names a stored conversation, so it needs `--store`")
    module = _load(args.file)
    try:
        with contextlib.ExitStack() as stack:
            console = Console(args, _needed_by(module), stack)
            if args.store:
                state, send = _stored(args, module, console, stack)
            else:
                runner = Runner(module, console, module.start())
                state, send = runner.state, runner.send
            _converse(module, state, send, console)
    except (agents.AgentError, RunnerError) as error:
        cause = error.__cause__ if isinstance(error, StepFailed) else None
        raise Failure(f"{error}: {cause}" if cause else str(error)) from None
    except (RuntimeError, MemoryError) as error:
        # This is how a step ends when its states form an endless loop.
        raise Failure(str(error) or "the agent ran out of memory") from None
    return int(console.has_complained)


def _converse(
    module: Any, state: object, send: Callable[[Any], object], console: Console
) -> None:
    lines = Lines()
    while not module.halted(state):
        try:
            event = read_event(module, state, lines)
        except EOFError:
            return
        except ValueError as error:
            console.complain(str(error))
            continue
        console.begin_turn()
        state = send(event)
    note("the conversation has ended")


def _needed_by(module: Any) -> list[str]:
    return [name for name in vars(module.Actions) if not name.startswith("_")]


def _load(path: Path) -> Any:
    if path.suffix.lower() in (".yaml", ".yml"):
        source, report = read_text(path), Report(shown(path))
        spec = import_agent_service(source, report)
        if spec is None:
            raise Failure(report.diagnostics, source)
        print_findings(report.diagnostics, source)
        module = load_text(spec, f"{path.stem}.fsm").module
    else:
        module = load_spec(path).module
    lacking = [f"`{name}`" for name in _needed_by(module) if not hasattr(Console, name)]
    lacking += [
        f"a value for `{field.name}`"
        for field in msgspec.structs.fields(getattr(module, "Context", msgspec.Struct))
        if field.required
    ]
    if lacking:
        raise Failure(
            f"{shown(path)} needs what a chat cannot give it: {', '.join(lacking)}",
            hint="`fsmgen chat` runs imported agents; `fsmgen run` steps through any spec",
        )
    return module


def _stored(
    args: argparse.Namespace, module: Any, console: Console, stack: contextlib.ExitStack
) -> tuple[object, Callable[[Any], object]]:
    """The conversation's state once it is at rest, and how to send to it."""
    from fsmgen.durable import DuplicateInstance, Store, UnreadableInstance

    store = stack.enter_context(Store(args.store, lease=_LEASE))
    instances = store.machine(module, console)
    id = "default" if args.id is None else args.id

    def settled() -> object:
        state = instances.settle(id)
        while jobs := instances.pending(id):
            if problem := next((job.error for job in jobs if job.error), None):
                raise Failure(f"the conversation {id!r} is stuck: {problem}")
            time.sleep(_LEASE / 10)
            state = instances.settle(id)
        return state

    def send(event: object) -> object:
        instances.send(id, event)
        return settled()

    try:
        instances.start(id, module.start())
    except ValueError as error:
        raise UsageError(f"`--id`: {error}") from None
    except DuplicateInstance:
        try:
            state = instances.get(id)
        except UnreadableInstance as error:
            hint = "resume it with the file that began it, or begin another with `--id`"
            raise Failure(str(error), hint=hint) from None
        if module.halted(state) and not instances.pending(id):
            raise Failure(
                f"the conversation {id!r} has ended",
                hint="begin another with `--id NAME`",
            ) from None
        note(f"resuming the conversation {id!r}")
    return settled(), send
