"""The part of a faulty spec that still compiles, so that one run finds type errors too.

What holds an error is overwritten with spaces, and everything else keeps its place.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from fsmgen.compiler import Compilation, compile_spec
from fsmgen.diagnostics import Diagnostic, Span
from fsmgen.syntax import tree

# Without a declaration its uses fail, and without those a task may lack a handler.
_ROUNDS = 4


def salvage(compilation: Compilation, path: str) -> Compilation:
    """The result has no draft if too little is left."""
    for _ in range(_ROUNDS):
        if compilation.draft or not compilation.spec:
            break
        errors = [each for each in compilation.diagnostics if each.severity == "error"]
        text = _without(compilation.spec, errors)
        if text == compilation.spec.text:
            break
        compilation = compile_spec(text, path)
    return compilation


def holds_for_whole(finding: Diagnostic) -> bool:
    """Whether a finding in a salvaged spec is sure to be one in the whole spec."""
    # A test that was left out may have ruled out part of a union.
    about_a_union = finding.code == "type" and " | " in finding.message
    return finding.code != "fault" and not about_a_union


def _without(spec: tree.Spec, errors: Sequence[Diagnostic]) -> str:
    starts = [0, *accumulate(len(line) + 1 for line in spec.text.split("\n"))]
    characters = list(spec.text)

    def offsets(span: Span) -> tuple[int, int]:
        line, column, end_line, end_column = span
        return starts[line - 1] + column, starts[end_line - 1] + end_column

    for error in errors:
        path = list(_around(spec.items, error.span))
        match path:
            case []:
                continue
            case [*_, tree.Transition(targets=targets), tree.Call()]:
                start = spec.text.rindex("->", 0, offsets(targets[0].span)[0])
                end = offsets(targets[-1].span)[1]
            case _:
                start, end = offsets(path[-1].span)
        characters[start:end] = [c if c == "\n" else " " for c in characters[start:end]]
    return "".join(characters)


def _around(nodes: Sequence[tree.Node], place: Span) -> Iterator[tree.Node]:
    """The parts that hold `place` and that a spec can do without, outermost first."""
    index = bisect_right(nodes, place[:2], key=lambda node: node.span[:2]) - 1
    if index < 0 or nodes[index].span[2:] < place[2:]:
        return
    yield nodes[index]
    match nodes[index]:
        case tree.State(members=members):
            yield from _around(members, place)
        case tree.Transition(targets=targets, body=body):
            yield from _around([*targets, *body], place)
        case tree.If(then=then, otherwise=otherwise):
            yield from _around([*then, *otherwise], place)
        case tree.Block(body=body) | tree.Initial(body=body) | tree.History(body=body):
            yield from _around(body, place)
