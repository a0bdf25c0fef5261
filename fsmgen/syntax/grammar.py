"""The parse table that lark builds from fsm.lark, and questions about it."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_parser_state import ParseConf, ParserState

from fsmgen.syntax.declarations import TreeBuilder

# Beside the package's bytecode, so that only those who could change that can change
# the table. lark builds it afresh when it is stale, and goes on if it cannot write.
_CACHE = (
    Path(__file__).with_name("__pycache__") / f"fsm.{sys.implementation.cache_tag}.lalr"
)
_WORD = re.compile("[A-Za-z]+")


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
        self._parser = lark.parser.parser.parser
        self.table: dict[int, dict[str, Any]] = self._parser.parse_table.states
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

    def start(self, rule: str) -> ParserState[int]:
        parser = self._parser
        return ParserState(ParseConf(parser.parse_table, parser.callbacks, rule), None)  # type: ignore[arg-type]

    def after(self, stack: list[int], kind: str) -> list[int] | None:
        """The parser's stack once it has taken such a token; None if it cannot."""
        stack = stack.copy()
        while step := self.table[stack[-1]].get(kind):
            action, argument = step
            if action is Shift:
                return [*stack, argument]
            del stack[len(stack) - len(argument.expansion) :]
            stack.append(self.table[stack[-1]][argument.origin.name][1])
        return None

    def holds_lines(self, stack: list[int]) -> bool:
        """Whether the bracket just taken opens a block, in which lines are items."""
        return "NEWLINE" in self.table[stack[-1]]


@cache
def grammar() -> Grammar:
    return Grammar()
