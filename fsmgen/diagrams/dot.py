"""Prints a chart in Graphviz's DOT language."""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator

from fsmgen.diagrams.chart import Arrow, Shape

_DEFAULTS = """\
  graph [compound=true, fontname="Helvetica", fontsize=12, labeljust=l, nodesep=0.45, ranksep=0.4, pad=0.2]
  node [shape=box, style="rounded,filled", color="#44506b", fillcolor="#eef2fb", fontname="Helvetica", fontsize=12, margin="0.14,0.07", height=0.4]
  edge [color="#44506b", fontname="Helvetica", fontsize=10, arrowsize=0.8]"""
_LOOKS = {
    "state": "",
    "final": ", peripheries=2",
    "start": ', shape=point, width=0.15, fillcolor="#44506b"',
    "history": ', shape=ellipse, fillcolor=white, margin="0.04,0.02"',
    "fork": ', style=filled, fillcolor="#44506b", width=0.7, height=0.06, fixedsize=true',
    "stand-in": ', style="rounded,dashed"',
}

# dot's time explodes with the rows that arrows cross, and no reader could follow them.
_MOST_ROWS_CROSSED = 500
_NEAR_ROWS = 3

_Flows = dict[Shape, list[Shape]]


def write(chart: Shape) -> Iterator[str]:
    yield f'digraph "{chart.title}" {{'
    yield _DEFAULTS
    yield from _inside(chart, "  ", {})
    yield "}"


def _inside(outer: Shape, indent: str, flows: _Flows) -> Iterator[str]:
    # dot sets boxes that no arrow joins from right to left.
    for shape in outer.children[:: -1 if outer.kind == "parallel" else 1]:
        if shape.children:
            style = "rounded,dashed" if outer.kind == "parallel" else "rounded"
            yield f'{indent}subgraph "cluster_{shape.id}" {{'
            yield f"{indent}  label={_label(shape.title, shape.lines)}"
            yield f'{indent}  style="{style}"; color="#44506b"; margin=14'
            yield from _inside(shape, indent + "  ", flows)
            yield indent + "}"
        else:
            yield indent + _node(shape)
    flows[outer] = _flow(outer)
    drops = _drops(outer, flows[outer])
    crowded = (
        sum(n for n in map(abs, drops.values()) if n > _NEAR_ROWS) > _MOST_ROWS_CROSSED
    )
    for arrow, drop in drops.items():
        if crowded and abs(drop) > _NEAR_ROWS and arrow.target.title:
            title = f"go to {arrow.target.name}"
            sign = Shape(
                f"{arrow.source.id} {arrow.target.id}", "stand-in", outer, title
            )
            yield indent + _node(sign)
            arrow, drop = Arrow(arrow.source, sign, arrow.lines), 1
        yield from (indent + line for line in _arrow(arrow, drop < 0, flows))


def _node(shape: Shape) -> str:
    label = _label(shape.title, shape.lines) if shape.title else '""'
    return f'"{shape.id}" [label={label}{_LOOKS[shape.kind]}]'


def _drops(outer: Shape, flow: list[Shape]) -> dict[Arrow, int]:
    """How many rows each arrow goes down; less than zero if it goes up."""
    place = {shape: index for index, shape in enumerate(flow)}
    ends = {
        arrow: [place[outer.child_around(end)] for end in (arrow.source, arrow.target)]
        for arrow in outer.arrows
    }
    rows = [0] * len(flow)
    for upper, lower in sorted(map(sorted, ends.values())):
        if upper < lower:
            rows[lower] = max(rows[lower], rows[upper] + 1)
    return {arrow: rows[end] - rows[start] for arrow, (start, end) in ends.items()}


def _flow(outer: Shape) -> list[Shape]:
    """The children from top to bottom: only an arrow that closes a cycle points up."""
    following: dict[Shape, list[Shape]] = {each: [] for each in outer.children}
    for arrow in outer.arrows:
        source, target = map(outer.child_around, (arrow.source, arrow.target))
        following[source].append(target)
    done: list[Shape] = []
    path = [(outer, iter(outer.children))]
    while path:
        shape = next((each for each in path[-1][1] if each in following), None)
        if shape:
            path.append((shape, iter(following.pop(shape))))
        else:
            done.append(path.pop()[0])
    return done[-2::-1]


def _arrow(arrow: Arrow, upward: bool, flows: _Flows) -> Iterator[str]:
    """Every edge is written downwards; left to itself, dot turns boxes upside down."""
    upper, lower = (arrow.source, arrow.target)[:: -1 if upward else 1]
    tail = [f'ltail="cluster_{upper.id}"'] if upper.children else []
    head = [f'lhead="cluster_{lower.id}"'] if lower.children else []
    # An edge joins two plain shapes, and is then cut off at the border of a box.
    while upper.children:
        upper = flows[upper][-1]
    while lower.children:
        lower = lower.children[0]
    back, label = ["dir=back"] * upward, f"label=<{_text(arrow.lines)}>"
    if not arrow.lines:
        yield _edge(upper.id, lower.id, tail + head + back)
    elif not tail and not head:
        yield _edge(upper.id, lower.id, [label, *back])
    else:
        # Graphviz would label the middle of the whole edge, even where a box hides it.
        middle = f"{arrow.source.id} to {arrow.target.id}"
        look = 'shape=plaintext, style="", fontsize=10, height=0, margin=0.03'
        yield f'"{middle}" [{label}, {look}]'
        yield _edge(upper.id, middle, tail + (back or ["dir=none"]))
        yield _edge(middle, lower.id, head + ["dir=none"] * upward)


def _edge(start: str, end: str, attributes: list[str]) -> str:
    listed = f" [{', '.join(attributes)}]" if attributes else ""
    return f'"{start}" -> "{end}"{listed}'


def _label(title: str, lines: list[str]) -> str:
    heading = f"<b>{_escaped(title)}</b>"
    if not lines:
        return f"<{heading}>"
    text = f'<font point-size="10">{_text(lines)}</font>'
    rows = f"<tr><td>{heading}</td></tr><hr/><tr><td>{text}</td></tr>"
    return f'<<table border="0" cellspacing="0" cellpadding="3">{rows}</table>>'


def _text(lines: Iterable[str]) -> str:
    return "".join(f' {_escaped(line)} <br align="left"/>' for line in lines)


def _escaped(text: str) -> str:
    """Graphviz expands `\\N` and the like even in an HTML label."""
    return html.escape(text, quote=False).replace("\\", "\\\\").replace("]", "&#93;")
