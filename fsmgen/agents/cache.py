"""Reusing an answer for a question that means the same."""

from __future__ import annotations

import math
import operator
import re
import threading
import time
from array import array
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

_WORD = re.compile(r"\w+(?:[-./@]\w+)*")
_LIKE_AN_IDENTIFIER = re.compile(r"[-./@\d_]|[A-Z]{3}")


class Question:
    """A text with its embedding, who asks, and what it is about.

    `about` is whatever else the answer depends on, such as the order under
    discussion. Words that look like identifiers count too: embeddings put "ORD-1001"
    and "ORD-1002" as close together as two wordings of one question.
    """

    def __init__(
        self,
        text: str,
        vector: Sequence[float],
        *,
        customer: str,
        about: Hashable = None,
    ) -> None:
        length = math.hypot(*vector)
        if not 0 < length < math.inf:
            raise ValueError("an embedding must be finite and not all zero")
        words = filter(_LIKE_AN_IDENTIFIER.search, _WORD.findall(text))
        identifiers = tuple(map(str.casefold, words))
        self.text = text
        self.scope = (customer, about, identifiers, len(vector))
        self.direction = array("f", [each / length for each in vector])


class _Entry(NamedTuple):
    direction: Sequence[float]
    answer: str
    expires: float


class SemanticCache:
    """Holds the `size` most recently used answers, each for `max_age` seconds."""

    def __init__(
        self,
        *,
        threshold: float = 0.95,
        size: int = 1000,
        max_age: float = 3600,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._threshold = threshold
        self._size = size
        self._max_age = max_age
        self._clock = clock
        self._scopes: dict[Hashable, dict[str, _Entry]] = {}
        self._by_use: OrderedDict[tuple[Hashable, str], None] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._by_use)

    def get(self, question: Question) -> str | None:
        """The answer to the closest question in the same scope, if it is close enough."""
        with self._lock:
            entries, now = self._scopes.get(question.scope, {}), self._clock()
            similarities = (
                (sum(map(operator.mul, entry.direction, question.direction)), text)
                for text, entry in entries.items()
                if now < entry.expires
            )
            similarity, text = max(similarities, default=(-math.inf, ""))
            if similarity < self._threshold:
                return None
            self._by_use.move_to_end((question.scope, text))
            return entries[text].answer

    def put(self, question: Question, answer: str) -> None:
        entry = _Entry(question.direction, answer, self._clock() + self._max_age)
        with self._lock:
            self._scopes.setdefault(question.scope, {})[question.text] = entry
            self._by_use[question.scope, question.text] = None
            self._by_use.move_to_end((question.scope, question.text))
            if len(self._by_use) > self._size:
                (scope, text), _ = self._by_use.popitem(last=False)
                del self._scopes[scope][text]
                if not self._scopes[scope]:
                    del self._scopes[scope]
