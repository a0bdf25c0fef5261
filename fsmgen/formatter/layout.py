"""The style: tokens to a document for the printer.

Brackets are laid out as they close, innermost first, so nothing recurses with the
depth of the spec.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

from fsmgen.formatter.comments import SEPARATORS, Comments
from fsmgen.formatter.printer import (
    BLANK,
    BREAK,
    SPACE_OR_BREAK,
    Doc,
    Group,
    IfBroken,
    Indent,
    Line,
)
from fsmgen.syntax.parser import Reading
from fsmgen.syntax.spelling import requoted
from fsmgen.syntax.tokens import CLOSERS, OPENERS, Token

_STATEMENTS_ON_A_LINE = 2
_OPERAND_ENDS = {"NAME", "NUMBER", "STRING", "TRUE", "FALSE", "NONE", "CONTEXT"}
_COMPARATORS = {"==", "!=", "<", "<=", ">", ">="}
# A long expression breaks before the loosest of these that it has.
_BREAKS = ({"if", "else"}, {"or"}, {"and"}, _COMPARATORS, {"+", "-"}, {"STRING"})


@dataclass(slots=True)
class _Part:
    """A token, or a pair of brackets with all that is between them."""

    first: Token
    last: Token
    docs: list[Doc]

    @property
    def word(self) -> str:
        """The keyword or symbol, or else the kind of token."""
        token = self.first
        return token.type if token.type in ("NAME", "STRING") else token.text

    @property
    def ends_operand(self) -> bool:
        return self.last.type in _OPERAND_ENDS or self.last.text in (*CLOSERS, "...")


def lay_out(reading: Reading) -> Doc:
    layout = _Layout(Comments(reading))
    levels: list[list[_Part]] = [[]]
    for token in reading.tokens:
        if token.text in OPENERS:
            levels.append([])
        elif token.text in CLOSERS:
            assert token.partner
            inside = levels.pop()
            docs = layout.brackets(token.partner, inside, token, levels[-1])
            levels[-1].append(_Part(token.partner, token, docs))
        elif token.type != "CONTINUATION":
            text = requoted(token.text) if token.type == "STRING" else token.text
            levels[-1].append(_Part(token, token, [text]))
    return Group(layout.items(_split(levels[0], ("\n", ";")), None), broken=True)


def _split(parts: list[_Part], separators: tuple[str, ...]) -> list[list[_Part]]:
    runs: list[list[_Part]] = [[]]
    for part in parts:
        if part.first.text in separators:
            runs.append([])
        else:
            runs[-1].append(part)
    return [run for run in runs if run]


def _stands_apart(item: list[_Part]) -> bool:
    """The header, and a state with members, have blank lines around them."""
    last = item[-1]
    is_filled = last.first.block == "members" and len(last.docs) > 1
    return is_filled or item[0].word == "machine"


class _Layout:
    def __init__(self, comments: Comments) -> None:
        self.comments = comments

    def brackets(
        self, opener: Token, inside: list[_Part], closer: Token, before: list[_Part]
    ) -> list[Doc]:
        if opener.block:
            return self._block(opener, inside, closer)
        elements = _split(inside, (",",))
        follows_operand = bool(before) and before[-1].ends_operand
        # `(a,)` and `x[a,]` are tuples, and `(a)` and `x[a]` are not.
        comma_matters = len(elements) == 1 and opener.text == (
            "[" if follows_operand else "("
        )
        last_comma: list[Doc] = [IfBroken(",")]
        if comma_matters:
            last_comma = [","] * (inside[-1].word == ",")
        docs = self.comments.after(opener)
        for element in elements:
            docs += [SPACE_OR_BREAK if element is not elements[0] else BREAK]
            docs += self.comments.above(element[0].first)
            after = self.comments.after(element[-1].last)
            docs += self._expression(element, opener.text)
            docs += last_comma if element is elements[-1] else [","]
            docs += after
        docs += self.comments.above(closer)
        if not docs:
            return [opener.text + closer.text]
        return [opener.text, Group([Indent(docs), BREAK]), closer.text]

    def _block(self, opener: Token, inside: list[_Part], closer: Token) -> list[Doc]:
        is_enum = opener.block == "enum_members"
        items = _split(inside, SEPARATORS if is_enum else ("\n", ";"))
        after = self.comments.after(opener)
        lines = self.items(items, closer, "," if is_enum else ";")
        if not after and not lines:
            return ["{}"]
        broken = opener.block == "members" or (
            not is_enum
            and (
                len(items) > _STATEMENTS_ON_A_LINE
                or any(item[0].word == "if" for item in items)
            )
        )
        body = Indent([*after, SPACE_OR_BREAK, *lines])
        return ["{", Group([body, SPACE_OR_BREAK], broken=broken), "}"]

    def items(
        self, items: list[list[_Part]], closer: Token | None, separator: str = ""
    ) -> list[Doc]:
        docs: list[Doc] = []
        for previous, item in pairwise([[], *items]):
            first = item[0].first
            if previous:
                docs.append(Line(separator + " "))
                apart = _stands_apart(previous) or _stands_apart(item)
                if apart or self.comments.follows_blank_line(first):
                    docs.append(BLANK)
            docs += self.comments.above(first)
            after = self.comments.after(item[-1].last)
            docs += self._item(item) + after
        if items and self.comments.follows_blank_line(closer):
            docs.append(BLANK)
        return docs + self.comments.above(closer)

    def _item(self, parts: list[_Part]) -> list[Doc]:
        """Cut before each `->` and block, and after what introduces an expression."""
        blocks = [part for part in parts if part.first.block]
        # The branches of an `if` with an `else` each get their own lines.
        if len(blocks) > 1:
            for block in blocks:
                for doc in block.docs:
                    if isinstance(doc, Group):
                        doc.broken = True
        docs: list[Doc] = []
        run: list[_Part] = []
        in_expression = False
        for part in parts:
            word = part.word
            if part.first.block or word == "->":
                docs += self._run(run, in_expression)
                run, in_expression = [], False
                if part.first.block:
                    docs += [" ", *self._whole(part)]
                    docs += [" "] * (part is not parts[-1])
                    continue
            run.append(part)
            if not in_expression and _introduces_expression(part, parts):
                docs += [*self._run(run, False), " "]
                run, in_expression = [], True
        return docs + self._run(run, in_expression)

    def _run(self, parts: list[_Part], is_expression: bool) -> list[Doc]:
        if not parts:
            return []
        if not is_expression:
            if parts[0].word != "->":
                return self._sequence(parts, "")
            arrow = [Group([SPACE_OR_BREAK]), *self._whole(parts[0]), " "]
            return [Indent(arrow, 2), *self._sequence(parts[1:], "")]
        if not _break_points(parts):
            return self._sequence(parts, "")
        # Only brackets let an expression go on in the next line.
        after = self.comments.after(parts[-1].last)
        inside = Indent([BREAK, *self._expression(parts, "(")])
        return [Group([IfBroken("("), inside, BREAK, IfBroken(")")]), *after]

    def _expression(self, parts: list[_Part], bracket: str) -> list[Doc]:
        points = _break_points(parts)
        if not points:
            return self._sequence(parts, bracket)
        docs: list[Doc] = []
        for start, end in pairwise([0, *points, len(parts)]):
            operand = parts[start:end]
            if start:
                docs += [SPACE_OR_BREAK, *self.comments.above(operand[0].first)]
                if operand[0].word != "STRING":
                    docs += [*self._whole(operand.pop(0)), " "]
            after = self.comments.after(operand[-1].last)
            docs += self._expression(operand, bracket) + after
        return [Group(docs)]

    def _sequence(self, parts: list[_Part], bracket: str) -> list[Doc]:
        docs: list[Doc] = []
        after: list[Doc] = []
        for index, part in enumerate(parts):
            if part.word == ",":
                docs += [",", *after]
                after = []
                continue
            docs += after
            above = self.comments.above(part.first)
            after = self.comments.after(part.last)
            if index and parts[index - 1].word == ",":
                docs.append(Indent([Group([SPACE_OR_BREAK]), *above, part.docs[0]], 2))
                docs += part.docs[1:]
            else:
                docs += [" "] * _has_space_before(parts, index, bracket)
                docs += above + part.docs
        return docs + after

    def _whole(self, part: _Part) -> list[Doc]:
        comments = self.comments
        return [*comments.above(part.first), *part.docs, *comments.after(part.last)]


def _introduces_expression(part: _Part, item: list[_Part]) -> bool:
    word = part.word
    if word in ("always", "never"):
        return item[0].word == "check"
    return word in ("if", "elif") or (word.endswith("=") and word not in _COMPARATORS)


def _break_points(parts: list[_Part]) -> list[int]:
    if len(parts) < 2:
        return []
    operators = [
        (index, part.word)
        for index, (previous, part) in enumerate(pairwise(parts), 1)
        if previous.ends_operand
    ]
    for words in _BREAKS:
        if points := [index for index, word in operators if word in words]:
            return points
    return []


def _has_space_before(parts: list[_Part], index: int, bracket: str) -> bool:
    if index == 0:
        return False
    previous, word = parts[index - 1], parts[index].word
    if word == ".":
        return previous.last.type == "NUMBER"
    if word == ":" or previous.word == ".":
        return False
    if previous.word == ":":
        return bracket != "["
    if word in ("(", "[") and previous.ends_operand:
        return False
    if bracket == "(" and index <= 2 and parts[1].word == "=":
        return False
    is_prefix = index == 1 or not parts[index - 2].ends_operand
    return not (is_prefix and previous.word in ("-", "+", "~", "*", "**"))
