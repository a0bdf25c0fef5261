"""Reading the events of `fsmgen chat`, a line for each field."""

from __future__ import annotations

import io
import re
import sys
import typing
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from fsmgen import agents
from fsmgen.build.errors import Failure

_SPELLED_MESSAGES = re.compile(r'(\[\s*)?\{\s*"(role|content)"|\[\s*\]$')


class Lines:
    def __init__(self) -> None:
        self._prompt: Callable[[str], str] | None = None
        if sys.stdin.isatty() and sys.stdout.isatty():
            from prompt_toolkit import PromptSession

            self._prompt = PromptSession[str]().prompt
        elif isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict")

    def read(self, name: str) -> str:
        if self._prompt:
            return self._prompt(f"{name}> ").strip()
        try:
            line = sys.stdin.readline()
        except UnicodeDecodeError:
            raise Failure("standard input is not UTF-8 text") from None
        if not line:
            raise EOFError
        return line.strip()


def read_event(module: Any, state: object, lines: Lines) -> object:
    handled = module.available(state)
    for event in typing.get_args(module.Event) or [module.Event]:
        if getattr(event, "ORIGIN", None) == "outside" and event.NAME in handled:
            return event(**dict(_read_fields(event, lines)))
    raise Failure(f"the agent takes no input in {', '.join(module.leaves(state))}")


def _read_fields(event: Any, lines: Lines) -> Iterator[tuple[str, object]]:
    """All the lines are read before any is judged, so that a pipe stays in step."""
    typed = []
    for field in msgspec.structs.fields(event):
        line = lines.read(field.name)
        while not line and field.required and not _is_nullable(field.type):
            line = lines.read(field.name)
        typed.append((field, line))
    for field, line in typed:
        if line:
            try:
                yield field.name, _value(line, field.type)
            except (msgspec.DecodeError, RecursionError) as error:
                raise ValueError(f"`{field.name}` is refused: {error}") from None
        elif field.required:
            yield field.name, None


def _is_nullable(annotation: Any) -> bool:
    return type(None) in typing.get_args(annotation)


def _value(line: str, annotation: Any) -> object:
    if _is_nullable(annotation):
        given = [each for each in typing.get_args(annotation) if each is not type(None)]
        annotation = given[0] if len(given) == 1 else annotation
    if annotation in (agents.Message, list[agents.Message]):
        if _SPELLED_MESSAGES.match(line):
            return msgspec.json.decode(line, type=annotation)
        said = agents.Message("user", line)
        return said if annotation is agents.Message else [said]
    if annotation is Any:
        return msgspec.json.decode(line)
    return msgspec.convert(line, annotation, strict=False)
