"""The positions that a search has yet to go on from, the least familiar first."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

from msgspec import Struct

from fsmgen.testing.explorer import Position

# Data that keeps doubling is followed until it prints this long.
_MAX_TEXT = 20_000


class Frontier:
    def __init__(self, names: set[str], *, defers: bool) -> None:
        """Only fields with these `names` tell positions apart."""
        self._names = names | {"_history"}
        self._max_deferred = int(defers)
        self._heap: list[tuple[int, int, Position]] = []
        self._seen: set[Hashable] = set()
        self._visits: Counter[str] = Counter()
        self._values: dict[Hashable, Counter[str]] = defaultdict(Counter)

    def add(self, position: Position, leaves: tuple[str, ...]) -> None:
        agenda = position.instance.agenda
        if len(agenda.deferred) > self._max_deferred:
            return
        try:
            data = tuple(self._data(position.instance.state))
            waiting = tuple(
                (
                    round(max(e.time - position.now, 0), 6),
                    e.event.NAME,
                    *self._data(e.event),
                )
                for e in (*agenda.ready, *agenda.alarms, *agenda.deferred)
            )
        except ValueError:
            return
        if (key := (leaves, data, waiting, *agenda.tasks)) not in self._seen:
            self._seen.add(key)
            entry = self._familiarity(leaves, data), len(self._seen), position
            heapq.heappush(self._heap, entry)

    def pop(self) -> Position | None:
        return heapq.heappop(self._heap)[2] if self._heap else None

    def _familiarity(
        self, leaves: tuple[str, ...], data: tuple[tuple[str, str], ...]
    ) -> int:
        """Low for a state seldom seen, or a rare value of a field that has had few.

        So neither an endless counter nor a field with many values uses up the budget.
        """
        counts = [self._visits[leaf] for leaf in leaves]
        self._visits.update(leaves)
        for name, text in data:
            values = self._values[leaves, name]
            counts.append(len(values) + values[text])
            values[text] += 1
        return min(counts)

    def _data(self, value: Any) -> Iterator[tuple[str, str]]:
        for name in value.__struct_fields__:
            part = getattr(value, name)
            if isinstance(part, Struct) and (
                name == "context" or part.__struct_config__.tag_field == "state"
            ):
                yield from self._data(part)
            elif name in self._names:
                if len(text := repr(part)) > _MAX_TEXT:
                    raise ValueError(f"{name} is too large")
                yield name, text
