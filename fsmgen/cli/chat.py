"""`fsmgen chat`: talk to an imported agent, in a terminal or over a pipe."""

from __future__ import annotations

import argparse
import contextlib
import io
import os
import re
import sys
import time
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from fsmgen import agents
from fsmgen.agents.nodes import Generation, Nodes
from fsmgen.build.errors import Failure
from fsmgen.build.files import read_text, shown
from fsmgen.build.loading import load_spec, load_text
from fsmgen.cli.rendering import harmless, print_findings
from fsmgen.diagnostics import Report
from fsmgen.durable import DuplicateInstance, Store
from fsmgen.importers.agent_service import import_agent_service
from fsmgen.runtime import Runner, RunnerError

EXAMPLE = "fsmgen chat search_chat.yaml --store chats.db --id ada"

# How long a killed chat keeps another from taking over its unfinished answer.
_LEASE = 3.0
# A model repeats what web pages say, and that must not drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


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
        default="default",
        metavar="NAME",
        help="the stored conversation to begin or resume (default: %(default)s)",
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
    module = _load(args.file)
    try:
        with contextlib.ExitStack() as stack:
            console = _Console(args, module, stack)
            if args.store:
                store = stack.enter_context(Store(args.store, lease=_LEASE))
                state, send = _stored(store, args.id, module, console)
            else:
                runner = Runner(module, console, module.start())
                state, send = runner.state, runner.send
            lines = _Lines()
            while not module.halted(state):
                try:
                    event = _read_event(module, state, lines)
                except EOFError:
                    break
                except ValueError as error:
                    console.complain(str(error))
                    continue
                console.calls_left = args.max_calls
                state = send(event)
    except (agents.AgentError, RunnerError) as error:
        raise Failure(str(error)) from None
    if module.halted(state):
        _note("the conversation has ended")
    return int(console.has_complained)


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
    needed = [name for name in vars(module.Actions) if not name.startswith("_")]
    lacking = [f"`{name}`" for name in needed if not hasattr(_Console, name)]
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
    store: Store, id: str, module: Any, console: _Console
) -> tuple[object, Callable[[Any], object]]:
    """The conversation's state once it is at rest, and how to send to it."""
    instances = store.machine(module, console)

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
    except DuplicateInstance:
        _note(f"resuming the conversation {id!r}")
    return settled(), send


class _Console(Nodes):
    """An imported spec's actions, on the standard streams."""

    def __init__(
        self, args: argparse.Namespace, module: Any, stack: contextlib.ExitStack
    ) -> None:
        self._chosen = args.model or os.environ.get("OPENAI_MODEL")
        model = None
        if {"generation", "tool_generation"} & vars(module.Actions).keys():
            # With no choice, each request names its node's model instead.
            model = agents.Model(model=self._chosen or "unnamed", timeout=args.timeout)
            stack.enter_context(model)
        self._searches: dict[str, Callable[..., object]] = {}
        super().__init__(model, self._searches, use_spec_models=not self._chosen)
        self.calls_left: int = args.max_calls
        self.has_complained = False
        self._stack = stack
        self._tried: set[str] = set()
        self._streamed: list[str] = []
        self._line_is_open = False

    def ask(self, messages: list[agents.Message], how: Generation) -> agents.Reply:
        if not self._chosen and not how.model:
            raise agents.NotConfigured("it names no model: set OPENAI_MODEL or --model")
        if self.calls_left <= 0:
            raise agents.BudgetExceeded(
                "too many calls since the last input (--max-calls)"
            )
        self.calls_left -= 1
        for name in how.tools:
            if name not in self._tried:
                self._tried.add(name)
                self._open_search(name)
        self._end_line()
        return super().ask(messages, how)

    def _open_search(self, name: str) -> None:
        try:
            search = agents.google() if name == "google_search" else agents.Wikipedia()
        except agents.NotConfigured as error:
            _note(f"going on without {name}: {error}")
            return
        self._stack.enter_context(search)
        if isinstance(search, agents.Wikipedia) and not search.contact:
            _note(
                "Wikipedia allows more searches with your e-mail in WIKIPEDIA_CONTACT"
            )
        self._searches[name] = getattr(search, name)

    def on_text(self, text: str) -> None:
        self._streamed.append(text)
        self._write(text)

    def reply(self, text: str) -> None:
        is_shown = "".join(self._streamed).strip().endswith(text.strip())
        self._streamed.clear()
        self._end_line()
        if not is_shown:
            self._write(text)
            self._end_line()

    def report_failure(self, node: str, error: str, message: str) -> None:
        self.complain(f"`{node}` failed: {message} ({error})")

    def complain(self, message: str) -> None:
        self._streamed.clear()
        self._end_line()
        self.has_complained = True
        _note(f"error: {message}")

    def _end_line(self) -> None:
        if self._line_is_open:
            self._write("\n")

    def _write(self, text: str) -> None:
        self._line_is_open = not text.endswith("\n")
        try:
            print(_CONTROL_CHARACTERS.sub("", text), end="", flush=True)
        except BrokenPipeError:
            # As an ordinary exception it would count as the node's failure.
            raise SystemExit(1) from None


def _note(message: str) -> None:
    print(f"fsmgen: {harmless(message)}", file=sys.stderr)


class _Lines:
    def __init__(self) -> None:
        self._prompt: Callable[[str], str] | None = None
        if sys.stdin.isatty() and sys.stdout.isatty():
            from prompt_toolkit import PromptSession

            self._prompt = PromptSession[str]().prompt
        elif isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")

    def read(self, name: str) -> str:
        if self._prompt:
            return self._prompt(f"{name}> ").strip()
        if line := sys.stdin.readline():
            return line.strip()
        raise EOFError


def _read_event(module: Any, state: object, lines: _Lines) -> object:
    handled = module.available(state)
    for event in typing.get_args(module.Event) or [module.Event]:
        if getattr(event, "ORIGIN", None) == "outside" and event.NAME in handled:
            return event(**dict(_read_fields(event, lines)))
    raise Failure(f"the agent takes no input in {', '.join(module.leaves(state))}")


def _read_fields(event: Any, lines: _Lines) -> Iterator[tuple[str, object]]:
    """All the lines are read before any is judged, so that a pipe stays in step."""
    typed = []
    for field in msgspec.structs.fields(event):
        line = lines.read(field.name)
        while not line and field.required:
            line = lines.read(field.name)
        typed.append((field, line))
    for field, line in typed:
        if line:
            try:
                yield field.name, _value(line, field.type)
            except (msgspec.DecodeError, RecursionError) as error:
                raise ValueError(f"`{field.name}` is refused: {error}") from None


def _value(line: str, annotation: Any) -> object:
    if annotation == agents.Message:
        return agents.Message("user", line)
    if annotation == list[agents.Message]:
        return [agents.Message("user", line)]
    if annotation is Any:
        return msgspec.json.decode(line)
    return msgspec.convert(line, annotation, strict=False)
