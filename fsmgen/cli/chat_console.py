"""What an imported agent says and does in `fsmgen chat`, on the standard streams."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Callable, Collection
from typing import Concatenate, ParamSpec, TypeVar

from fsmgen import agents
from fsmgen.agents.nodes import Generation, Nodes
from fsmgen.diagnostics import harmless

P = ParamSpec("P")
T = TypeVar("T")

# Between two inputs, for the tasks that ask no model. Only an endless loop needs more.
MAX_TASKS = 1000
# A model repeats what web pages say, and that must not drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def note(message: str) -> None:
    print(f"fsmgen: {harmless(message)}", file=sys.stderr)


def _counted(
    task: Callable[Concatenate[Console, P], T],
) -> Callable[Concatenate[Console, P], T]:
    def run(console: Console, /, *given: P.args, **named: P.kwargs) -> T:
        console.tasks += 1
        if console.tasks > MAX_TASKS:
            raise agents.BudgetExceeded(
                f"{MAX_TASKS:,} nodes have run since the last input; is a loop endless?"
            )
        return task(console, *given, **named)

    return run


class Console(Nodes):
    def __init__(
        self,
        args: argparse.Namespace,
        needed: Collection[str],
        stack: contextlib.ExitStack,
    ) -> None:
        self._chosen = args.model or os.environ.get("OPENAI_MODEL")
        model = None
        if "generation" in needed or "tool_generation" in needed:
            # With no choice, each request names its node's model instead.
            model = agents.Model(model=self._chosen or "unnamed", timeout=args.timeout)
            stack.enter_context(model)
        self._searches: dict[str, agents.Tool] = {}
        super().__init__(model, self._searches, use_spec_models=not self._chosen)
        self.has_complained = False
        self._max_calls: int = args.max_calls
        self._stack = stack
        self._tried: set[str] = set()
        # The answers that were shown as they came, and need not be shown as replies.
        self._streamed: list[str] = []
        self._line_is_open = False
        self.begin_turn()

    def begin_turn(self) -> None:
        self._streamed.clear()
        self.calls = self.tasks = 0

    get_message = _counted(Nodes.get_message)
    jinja = _counted(Nodes.jinja)
    parse_json = _counted(Nodes.parse_json)
    to_integer = _counted(Nodes.to_integer)
    check_size = _counted(Nodes.check_size)

    def ask(self, messages: list[agents.Message], how: Generation) -> agents.Reply:
        if not self._chosen and not how.model:
            raise agents.NotConfigured("it names no model: set OPENAI_MODEL or --model")
        self.calls += 1
        if self.calls > self._max_calls:
            raise agents.BudgetExceeded(
                "too many calls since the last input (--max-calls)"
            )
        for name in how.tools:
            if name not in self._tried:
                self._tried.add(name)
                self._open_search(name)
        try:
            reply = super().ask(messages, how)
        finally:
            self._end_line()
        if how.stream:
            self._streamed.append(reply.text.strip())
        if reply.finish_reason == "length" and how.max_tokens is None:
            note("the server's token limit cut the answer short")
        return reply

    def _open_search(self, name: str) -> None:
        try:
            service = agents.google() if name == "google_search" else agents.Wikipedia()
        except agents.NotConfigured as error:
            note(f"going on without {name}: {error}")
            return
        self._stack.enter_context(service)
        if isinstance(service, agents.Wikipedia) and not service.contact:
            note("Wikipedia allows more searches with your e-mail in WIKIPEDIA_CONTACT")
        find: Callable[[str], object] = getattr(service, name)

        def search(query: str) -> object:
            self._end_line()
            note(f"{name}: {query}")
            try:
                return find(query)
            except agents.AgentError as error:
                # The model is told too, but may answer as if it had searched.
                note(f"{name} failed: {error}")
                raise

        self._searches[name] = agents.Tool(search, name, find.__doc__)

    def on_text(self, text: str) -> None:
        self._write(text)

    def reply(self, text: str) -> None:
        if text.strip() in self._streamed:
            self._streamed.remove(text.strip())
        elif text.strip():
            self._write(text)
            self._end_line()

    def report_failure(self, node: str, error: str, message: str) -> None:
        self.complain(f"`{node}` failed: {message} ({error})")

    def complain(self, message: str) -> None:
        self.has_complained = True
        note(f"error: {message}")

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
