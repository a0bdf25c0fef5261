"""Counting tokens and money."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from decimal import Decimal

import msgspec

from fsmgen.agents.errors import BudgetExceeded, NotConfigured

_SHORTEST_ANSWER = 32
# Servers refuse a limit above their model's own, so a large budget is not sent whole.
_LONGEST_ANSWER = 4096


class Usage(msgspec.Struct, frozen=True):
    prompt_tokens: int = 0
    completion_tokens: int = 0

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
        )


class Price(msgspec.Struct, frozen=True):
    """What a million tokens cost, in any one currency."""

    prompt: Decimal
    completion: Decimal = Decimal(0)

    def of(self, usage: Usage) -> Decimal:
        return (
            self.prompt * usage.prompt_tokens
            + self.completion * usage.completion_tokens
        ) / 1_000_000


def cost(usage: Mapping[str, Usage], prices: Mapping[str, Price]) -> Decimal:
    """The price of `model.usage`. Both tables are keyed by the model's name."""
    if unpriced := sorted(usage.keys() - prices.keys()):
        raise NotConfigured(f"the price table has no entry for {', '.join(unpriced)}")
    return sum((prices[name].of(used) for name, used in usage.items()), Decimal(0))


class Budget:
    """A limit on the tokens of many calls, which may run at the same time.

    A call reserves its worst case first, and is corrected to the reported usage.
    """

    def __init__(self, limit: int, used: int = 0) -> None:
        self.limit = limit
        self.used = used
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int:
        return max(self.limit - self.used, 0)

    def reserve(self, prompt: int, answer: int | None) -> Usage:
        """Set tokens aside. With no `answer` size, the answer gets what is left."""
        with self._lock:
            needed = prompt + (_SHORTEST_ANSWER if answer is None else answer)
            if needed > self.remaining:
                raise BudgetExceeded(
                    f"the call needs about {needed} tokens, "
                    f"and {self.remaining} of {self.limit} are left"
                )
            if answer is None:
                answer = min(self.remaining - prompt, _LONGEST_ANSWER)
            self.used += prompt + answer
            return Usage(prompt, answer)

    def correct(self, reserved: Usage, spent: Usage) -> None:
        with self._lock:
            self.used += spent.total - reserved.total
