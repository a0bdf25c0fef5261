"""Ways through numbered nodes and labelled edges."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fsmgen.verify.space.labels import Label

Edge = tuple[Label, int]
Edges = list[list[Edge]]
# Some of a graph's edges, by their source.
Subgraph = Mapping[int, list[Edge]]


@dataclass
class Target:
    """Asks whether a run can get to a node of `hits`, and take one of its labels."""

    edges: Edges
    hits: dict[int, list[Label]] = field(default_factory=dict)
    # A way of more labels than this might have a shortcut that is not yet explored.
    horizon: float = float("inf")
    # The graph's own node, for each node that is a copy of one.
    copies: dict[int, int] = field(default_factory=dict)

    def origin(self, node: int) -> int:
        return self.copies.get(node, node)

    def paths(self) -> Iterator[list[Label]]:
        """One shortest way to each hit, the nearest first."""
        for node, way in breadth_first(self.edges, 0) if self.hits else ():
            for label in self.hits.get(node, ()):
                path = [*way(), label]
                if len(path) > self.horizon:
                    return
                yield path

    def relevant(self) -> set[int]:
        """The nodes from which some hit can be reached."""
        return ancestors(sources_of(self.edges), self.hits)


def breadth_first(
    edges: Edges | Subgraph, first: int
) -> Iterator[tuple[int, Callable[[], list[Label]]]]:
    """Each node in reach, and a function that gives the way there until the next one."""
    came: dict[int, tuple[Label, int] | None] = {first: None}
    order = [first]

    def way() -> list[Label]:
        labels, at = [], node
        while last := came[at]:
            label, at = last
            labels.append(label)
        return labels[::-1]

    for node in order:
        yield node, way
        for label, target in edges[node]:
            if target not in came:
                came[target] = label, node
                order.append(target)


def sources_of(edges: Edges) -> list[list[int]]:
    sources: list[list[int]] = [[] for _ in edges]
    for node, row in enumerate(edges):
        for _, target in row:
            sources[target].append(node)
    return sources


def ancestors(
    sources: list[list[int]] | Mapping[int, list[int]], ends: Iterable[int]
) -> set[int]:
    """`ends`, and the nodes with a way to one of them."""
    found = set(ends)
    fringe = set(found)
    while fringe:
        fringe = set().union(*map(sources.__getitem__, fringe)) - found
        found |= fringe
    return found


def cycles(edges: Subgraph) -> Iterator[Subgraph]:
    """The strongly connected components that have an edge, by Kosaraju's algorithm."""
    finished: list[int] = []
    seen: set[int] = set()
    sources: dict[int, list[int]] = {node: [] for node in edges}
    for first in edges:
        stack = [] if first in seen else [(first, iter(edges[first]))]
        seen.add(first)
        while stack:
            node, rest = stack[-1]
            for _, target in rest:
                if target in edges:
                    sources[target].append(node)
                    if target not in seen:
                        seen.add(target)
                        stack.append((target, iter(edges[target])))
                        break
            else:
                finished.append(stack.pop()[0])
    for first in reversed(finished):
        members = [first] if first in seen else []
        seen.discard(first)
        for node in members:
            members += (fresh := seen.intersection(sources[node]))
            seen -= fresh
        inside = set(members)
        part = {n: [e for e in edges[n] if e[1] in inside] for n in sorted(inside)}
        if any(part.values()):
            yield part
