"""Writes users' text as Python literals, so that it stays text."""

from __future__ import annotations


def escaped(text: str, quote: str = '"') -> str:
    def escape(character: str) -> str:
        if character in (quote, "\\"):
            return "\\" + character
        return character if character.isprintable() else ascii(character)[1:-1]

    return "".join(map(escape, text))


def string(text: str, quote: str = '"') -> str:
    return f"{quote}{escaped(text, quote)}{quote}"


def docstring(text: str | None) -> list[str]:
    """The lines of a docstring, or none."""
    if not text or not text.strip():
        return []
    body = "\n".join(escaped(line, "") for line in text.strip().split("\n"))
    body = body.replace('"""', '\\"\\"\\"')
    # black would put a space between these and the closing quotes.
    if body.endswith('"'):
        ends_in_triple = text.strip().endswith('"""') and body.endswith('\\"\\"\\"')
        body = body[: -2 if ends_in_triple else -1] + "\\x22"
    if body.startswith('"'):
        body = "\\" + body
    closing = '\n"""' if "\n" in body else '"""'
    return f'"""{body}{closing}'.split("\n")


def call(callee: str, *arguments: str) -> str:
    return f"{callee}({', '.join(arguments)})"


def tuple_of(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
