"""The values of names, numbers, durations and plain strings, read as Python does."""

from __future__ import annotations

import ast
import cmath
import re
import unicodedata
import warnings
from decimal import Decimal
from typing import Any

from fsmgen.diagnostics import Span
from fsmgen.syntax import limits
from fsmgen.syntax.faults import Fault, Refusal
from fsmgen.syntax.tokens import Token

_UNITS: dict[str, Decimal | int] = {
    "ms": Decimal("0.001"),
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86400,
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def identifier(token: Token) -> str:
    text = token.text
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def number(token: Token) -> int | float | complex:
    _check_length(token)
    try:
        value: int | float | complex = _evaluate(token.text)
    except (SyntaxError, ValueError):
        leading_zero = token.text.isdigit()
        raise Fault(
            token.span,
            f"`{token.text}` is not a number",
            (
                "leave out the zeros at the start"
                if leading_zero
                else "a name cannot start with a digit"
            ),
        ) from None
    if not cmath.isfinite(value):
        raise Fault(
            token.span,
            f"`{token.text}` is too large for a float",
            'for infinity, write `float("inf")`',
        )
    return value


def version(token: Token) -> int:
    value = number(token)
    if not isinstance(value, int):
        raise Fault(token.span, "a version is a whole number", "write `1`, `2`, ...")
    return value


def seconds(token: Token) -> int | float:
    _check_length(token)
    amount = token.text.rstrip("mshd")
    value = Decimal(amount) * _UNITS[token.text[len(amount) :]]
    return int(value) if value == int(value) else float(value)


def split_string(text: str) -> tuple[str, str, str]:
    """A string literal's prefix in lower case, its quote, and what is between."""
    quoted = text.lstrip("rRbBfFuU")
    quote = quoted[:3] if quoted[:3] == quoted[0] * 3 else quoted[0]
    prefix = text[: len(text) - len(quoted)].lower()
    return prefix, quote, quoted[len(quote) : -len(quote)]


def string(prefix: str, quote: str, body: str, span: Span) -> str | bytes:
    value: str | bytes = body
    if "b" in prefix or ("\\" in body and "r" not in prefix):
        try:
            # The space keeps a last quote or backslash off the closing quote.
            value = _evaluate(f"{prefix}{quote}{body} {quote}")[:-1]
        except (SyntaxError, ValueError):
            if "b" in prefix and not body.isascii():
                raise Fault(
                    span,
                    "bytes can hold only ASCII characters",
                    'write `"text".encode()`',
                ) from None
            raise Fault(
                span,
                "this string has an incomplete escape",
                "write `\\\\` for a backslash",
            ) from None
    if isinstance(value, str) and _SURROGATE.search(value):
        raise Fault(
            span,
            "this string holds half of a surrogate pair",
            "write the character itself, or `\\U` and its eight hex digits",
        )
    return value


def _evaluate(literal: str) -> Any:
    if literal.isdigit() and literal.isascii() and literal[0] != "0":
        return int(literal)
    # Python warns of an unknown escape such as `\d`, and keeps its backslash.
    with warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(literal)


def _check_length(token: Token) -> None:
    if len(token.text) > limits.NUMBER_CHARACTERS:
        raise Refusal(
            token.span,
            f"this number has more than {limits.NUMBER_CHARACTERS} digits",
            "import it as a constant",
        )
