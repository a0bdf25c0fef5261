"""Prints a chart as a Mermaid state diagram."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from fsmgen.diagrams.chart import Arrow, Shape

# Mermaid reads a label as its own syntax, then as Markdown, then as HTML.
_MEANINGFUL = re.compile(
    r"""
      [^\w\ .,()\[\]/=+!?'-]
    | (?<![^\W_])_ | _(?![^\W_])   # emphasis; inside a word it is plain
    | (?<=\])[(\[] | (?<=[\[!])\[  # links, images and [[fork]]
    | ^[-+=] | ^\d(?=\d*[.)](?!\S)) # lists and headings
    | (?<=www)\.
    | (?<=direction)\              # `direction LR` is obeyed anywhere in a line
    | (?<=\ )\                     # HTML would drop it
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STYLES = {
    "text": "fill:none,stroke:none",
    "standIn": "fill:none,stroke-dasharray:4 3",
}


def write(chart: Shape) -> Iterator[str]:
    styled: dict[str, list[str]] = {name: [] for name in _STYLES}
    yield "stateDiagram-v2"
    yield from _inside(chart, "  ", styled)
    # Arrows come last, as a mention of a state inside a box would move it there.
    yield from (f"  {_arrow(each)}" for each in _transitions(chart))
    for name, ids in styled.items():
        if ids:
            yield f"  classDef {name} {_STYLES[name]}"
            yield f"  class {','.join(ids)} {name}"


def _inside(outer: Shape, indent: str, styled: dict[str, list[str]]) -> Iterator[str]:
    # Mermaid aims the arrows to a box at the first thing mentioned in it.
    yield from (indent + _arrow(e) for e in outer.arrows if e.source.kind == "start")
    states = [e for e in outer.children if e.kind in ("state", "parallel", "final")]
    for shape in states:
        if outer.kind == "parallel" and shape is not states[0]:
            yield f"{indent}--"
        yield from _shape(shape, indent, styled)
        if shape.kind == "final":
            yield f"{indent}{shape.id} --> [*]"
    for shape in outer.children:
        if shape.kind in ("history", "fork", "stand-in"):
            yield from _shape(shape, indent, styled)
    if outer.lines:
        # A box that holds others can have no text of its own.
        yield f'{indent}state "{_text([f"in {outer.name}"])}" as {outer.id}_text'
        yield f"{indent}{outer.id}_text : {_text(outer.lines)}"
        styled["text"].append(f"{outer.id}_text")


def _shape(shape: Shape, indent: str, styled: dict[str, list[str]]) -> Iterator[str]:
    head = f'{indent}state "{_text([shape.title])}" as {shape.id}'
    if shape.children:
        yield head + " {"
        yield from _inside(shape, indent + "  ", styled)
        yield indent + "}"
    elif shape.kind == "fork":
        yield f"{indent}state {shape.id} <<fork>>"
    else:
        yield head
        if shape.lines:
            yield f"{indent}{shape.id} : {_text(shape.lines)}"
        if shape.kind == "stand-in":
            styled["standIn"].append(shape.id)


def _transitions(outer: Shape) -> Iterator[Arrow]:
    yield from (each for each in outer.arrows if each.source.kind != "start")
    for shape in outer.children:
        yield from _transitions(shape)


def _arrow(arrow: Arrow) -> str:
    source = "[*]" if arrow.source.kind == "start" else arrow.source.id
    label = f" : {_text(arrow.lines)}" if arrow.lines else ""
    return f"{source} --> {arrow.target.id}{label}"


def _text(lines: Iterable[str]) -> str:
    return " <br/>".join(_MEANINGFUL.sub(_entity, line.lstrip()) for line in lines)


def _entity(character: re.Match[str]) -> str:
    return f"#{ord(character[0])};"
