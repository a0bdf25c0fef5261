"""The parse table that lark builds from fsm.lark, and the steps through it."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark
from lark.grammar import Rule
from lark.parsers.lalr_analysis import Shift

from fsmgen.syntax.declarations import TreeBuilder
from fsmgen.syntax.tokens import Token

# Beside the package's bytecode, so that only those who could change that can change
# the table. lark builds it afresh when it is stale, and goes on if it cannot write.
_CACHE = (
    Path(__file__).with_name("__pycache__") / f"fsm.{sys.implementation.cache_tag}.lalr"
)
_WORD = re.compile("[A-Za-z]+")


class _Reduction(NamedTuple):
    size: int
    rule: str
    # None if the rule only passes its one part on.
    build: Callable[[list[Any]], Any] | None


def _reduction(rule: Rule, build: Callable[[list[Any]], Any]) -> _Reduction:
    size = len(rule.expansion)
    passes_on = size == 1 and rule.options.expand1 and not rule.alias
    return _Reduction(size, str(rule.origin.name), None if passes_on else build)


class Grammar:
    def __init__(self) -> None:
        with suppress(OSError):
            _CACHE.parent.mkdir(exist_ok=True)
        lark = Lark.open_from_package(
            "fsmgen.syntax",
            "fsm.lark",
            parser="lalr",
            lexer="basic",
            start=["spec", "value"],
            keep_all_tokens=True,
            transformer=TreeBuilder(),
            cache=str(_CACHE),
        )
        parser = lark.parser.parser.parser
        reductions = {
            id(rule): _reduction(rule, build)
            for rule, build in parser.callbacks.items()
        }
        # By state and symbol, the next state or a reduction.
        self.table: dict[int, dict[str, Any]] = {
            state: {
                symbol: argument if action is Shift else reductions[id(argument)]
                for symbol, (action, argument) in row.items()
            }
            for state, row in parser.parse_table.states.items()
        }
        self.starts: dict[str, int] = parser.parse_table.start_states
        self.ends: dict[str, int] = parser.parse_table.end_states
        self.patterns = {each.name: each.pattern.value for each in lark.terminals}
        # The token type of each keyword and symbol, by its spelling.
        self.types = {
            each.pattern.value: each.name
            for each in lark.terminals
            if each.pattern.type == "str"
        }
        self.spellings = {kind: text for text, kind in self.types.items()}
        self.keywords = {
            word: kind for word, kind in self.types.items() if _WORD.fullmatch(word)
        }

    def after(self, stack: list[int], kind: str) -> list[int] | None:
        """The parser's stack once it has taken such a token; None if it cannot."""
        stack = stack.copy()
        while (step := self.table[stack[-1]].get(kind)) is not None:
            if isinstance(step, int):
                return [*stack, step]
            del stack[len(stack) - step.size :]
            stack.append(self.table[stack[-1]][step.rule])
        return None

    def feed(self, stack: list[int], values: list[Any], token: Token) -> bool:
        """Reduce, and take the token. False if it cannot come here.

        lark's own loop calls back for each level of precedence that a lone name
        passes through, which takes most of its time.
        """
        table, kind = self.table, token.type
        while (step := table[stack[-1]].get(kind)) is not None:
            if type(step) is int:
                stack.append(step)
                values.append(token)
                return True
            size, rule, build = step
            if build is None:
                stack[-1] = table[stack[-2]][rule]
                continue
            parts = values[len(values) - size :]
            del values[len(values) - size :], stack[len(stack) - size :]
            values.append(build(parts))
            stack.append(table[stack[-1]][rule])
        return False

    def holds_lines(self, stack: list[int]) -> bool:
        """Whether the bracket just taken opens a block, in which lines are items."""
        return "NEWLINE" in self.table[stack[-1]]


@cache
def grammar() -> Grammar:
    return Grammar()
