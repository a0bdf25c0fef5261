"""Builds the tree as the parser reduces: one method a rule of the grammar.

An optional part of a rule that is absent arrives as None.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from lark import v_args

from fsmgen.syntax import limits, literals, tree
from fsmgen.syntax.expressions import (
    BINARY,
    Arguments,
    ExpressionBuilder,
    Operand,
    Spanned,
    at,
    split_arguments,
)
from fsmgen.syntax.faults import Fault
from fsmgen.syntax.spelling import spell
from fsmgen.syntax.tokens import Token, cover

T = TypeVar("T")
Fields = Spanned[list[tree.Field]]
Body = Spanned[list[tree.Statement]]
Members = Spanned[list[tree.Member]]


@dataclass(slots=True, eq=False)
class _Trigger:
    doc: str | None
    node: tree.Trigger


def _inside(part: Spanned[list[T]] | None) -> list[T]:
    return part.value if part else []


def _statements(body: Body | None) -> list[tree.Statement]:
    limits.check_statements(_inside(body))
    return _inside(body)


def _node(operand: Operand | None) -> ast.expr | None:
    return operand.value if operand else None


def _name(token: Token) -> tree.Name:
    return tree.Name(token.span, literals.identifier(token))


def _text(stored: Spanned[tree.Text] | None) -> tree.Text | None:
    return stored.value if stored else None


@v_args(inline=True)
class StatementBuilder(ExpressionBuilder):
    def items(self, items: list[T] | None = None, *rest: Any) -> list[T]:
        if items is None:
            return []
        if rest[0] is not None:
            items.append(rest[0])
        return items

    def braced(
        self, opener: Token, items: list[T], last: T | None, closer: Token
    ) -> Spanned[list[T]]:
        return Spanned([*items, last] if last else items, cover(opener, closer))

    def name(self, token: Token) -> tree.Name:
        return _name(token)

    def dotted(self, owner: tree.Name, _dot: Token, part: Token) -> tree.Name:
        text = f"{owner.text}.{literals.identifier(part)}"
        if text.count(".") > limits.EXPRESSION_DEPTH:
            raise limits.deep_expression(owner.span)
        return tree.Name(cover(owner, part), text)

    def invocation(self, name: tree.Name, arguments: Arguments | None) -> tree.Call:
        if arguments is None:
            return tree.Call(name.span, name, [], [])
        positional, named = split_arguments(arguments)
        for node in positional + [each.value for each in named]:
            self.value(Spanned(node, tree.span_of(node)))
        return tree.Call(cover(name, arguments), name, positional, named)

    def duration(self, token: Token) -> tree.Delay:
        value = at(ast.Constant(literals.seconds(token)), token.span)
        return tree.Delay(token.span, value, token.text)

    def computed_delay(
        self, opener: Token, delay: Operand, closer: Token
    ) -> tree.Delay:
        text = f"({spell(delay.value)})"
        return tree.Delay(cover(opener, closer), delay.value, text)

    def evaluate(self, operand: Operand) -> tree.Evaluate:
        return tree.Evaluate(operand.span, operand.value)

    def assign(self, target: Operand, sign: Token, given: Operand) -> tree.Assign:
        operator = None if sign.text == "=" else BINARY[sign.text[:-1]]()
        return tree.Assign(cover(target, given), target.value, operator, given.value)

    def branch(
        self, word: Token, test: Operand, then: Body, otherwise: Body | None
    ) -> tree.If:
        span = cover(word, then, otherwise)
        return tree.If(span, test.value, then.value, _inside(otherwise))

    def elif_branch(self, *parts: Any) -> Body:
        branch = self.branch(*parts)
        return Spanned([branch], branch.span)

    def else_branch(self, _else: Token, body: Body) -> Body:
        return body

    def raise_event(self, word: Token, event: tree.Call) -> tree.Raise:
        return tree.Raise(cover(word, event), event)

    def send(
        self, word: Token, event: tree.Call, _after: object, delay: tree.Delay | None
    ) -> tree.Send:
        return tree.Send(cover(word, event, delay), event, delay)

    def cancel(self, word: Token, event: tree.Name) -> tree.Cancel:
        return tree.Cancel(cover(word, event), event)


@v_args(inline=True)
class StateBuilder(StatementBuilder):
    def field(
        self,
        name: Token,
        _colon: Token,
        kind: Operand,
        _is: object,
        default: Operand | None,
    ) -> tree.Field:
        span = cover(name, kind, default)
        return tree.Field(span, _name(name), name.doc, kind.value, _node(default))

    def stored(self, word: Token, token: Token) -> Spanned[tree.Text]:
        match token.literal:
            case ast.Constant(value=str(text)):
                return Spanned(tree.Text(token.span, text), cover(word, token))
        raise Fault(token.span, "a stored name is a plain string", 'write `as "name"`')

    def state(
        self,
        initial: Token | None,
        final: Token | None,
        word: Token,
        name: tree.Name,
        fields: Fields | None,
        stored: Spanned[tree.Text] | None,
        members: Members | None,
    ) -> tree.State:
        first = initial or final or word
        return tree.State(
            cover(first, name, fields, stored, members),
            name,
            first.doc,
            initial=initial is not None,
            final=final is not None,
            parallel=word.text == "parallel",
            fields=_inside(fields),
            stored=_text(stored),
            members=_inside(members),
        )

    def parallel(self, initial: Token | None, *rest: Any) -> tree.State:
        return self.state(initial, None, *rest)

    def transition(
        self,
        trigger: _Trigger,
        _if: object,
        guard: Operand | None,
        _arrow: object,
        local: Token | None,
        targets: list[tree.Call] | None,
        body: Body | None,
    ) -> tree.Transition:
        return tree.Transition(
            cover(trigger.node, guard, *(targets or ()), body),
            trigger.doc,
            trigger.node,
            _node(guard),
            local is not None,
            targets or [],
            _statements(body),
        )

    def on(self, word: Token, events: list[tree.Name]) -> _Trigger:
        return _Trigger(word.doc, tree.On(cover(word, events[-1]), events))

    def always(self, word: Token) -> _Trigger:
        return _Trigger(word.doc, tree.Always(word.span))

    def finished(self, word: Token, state: tree.Name | None) -> _Trigger:
        return _Trigger(word.doc, tree.Finished(cover(word, state), state))

    def after(self, word: Token, delay: tree.Delay) -> _Trigger:
        return _Trigger(word.doc, tree.After(cover(word, delay), delay))

    def initial(
        self, word: Token, _arrow: Token, targets: list[tree.Call], body: Body | None
    ) -> tree.Initial:
        return tree.Initial(cover(word, *targets, body), targets, _statements(body))

    def history(
        self,
        deep: Token | None,
        word: Token,
        name: tree.Name,
        stored: Spanned[tree.Text] | None,
        _arrow: object,
        targets: list[tree.Call] | None,
        body: Body | None,
    ) -> tree.History:
        first = deep or word
        return tree.History(
            cover(first, name, stored, *(targets or ()), body),
            name,
            first.doc,
            deep is not None,
            _text(stored),
            targets or [],
            _statements(body),
        )

    def run(
        self, word: Token, task: tree.Call, _as: object, alias: tree.Name | None
    ) -> tree.Run:
        return tree.Run(cover(word, task, alias), task, alias)

    def defer(self, word: Token, events: list[tree.Name]) -> tree.Defer:
        return tree.Defer(cover(word, *events), events)

    def block(self, word: Token, body: Body) -> tree.Block:
        kind: Literal["entry", "exit"] = "entry" if word.text == "entry" else "exit"
        return tree.Block(cover(word, body), kind, _statements(body))


@v_args(inline=True)
class TreeBuilder(StateBuilder):
    def spec(self, items: list[T], last: T | None) -> list[T]:
        return [*items, last] if last else items

    def header(
        self, word: Token, name: tree.Name, _version: object, number: Token | None
    ) -> tree.Header:
        version = literals.version(number) if number else None
        return tree.Header(cover(word, name, number), name, word.doc, version)

    def imports(
        self,
        word: Token,
        module: tree.Name,
        _import: Token,
        names: list[tree.ImportedName],
    ) -> tree.Import:
        return tree.Import(cover(word, *names), module, names)

    def bracketed_imports(
        self, word: Token, module: tree.Name, *rest: Any
    ) -> tree.Import:
        _import, _opener, names, _comma, closer = rest
        return tree.Import(cover(word, closer), module, names)

    def imported_name(
        self, name: tree.Name, _as: object, alias: tree.Name | None
    ) -> tree.ImportedName:
        return tree.ImportedName(cover(name, alias), name, alias)

    def constant(
        self,
        word: Token,
        name: tree.Name,
        _colon: object,
        kind: Operand | None,
        _is: Token,
        given: Operand,
    ) -> tree.Constant:
        span = cover(word, given)
        return tree.Constant(span, name, word.doc, _node(kind), given.value)

    def enum(self, word: Token, name: tree.Name, *braced: Any) -> tree.Enum:
        members: Spanned[list[tree.EnumMember]] = self.braced(*braced)
        return tree.Enum(cover(word, members), name, word.doc, members.value)

    def enum_member(
        self, name: Token, stored: Spanned[tree.Text] | None
    ) -> tree.EnumMember:
        return tree.EnumMember(
            cover(name, stored), _name(name), name.doc, _text(stored)
        )

    def record(self, word: Token, name: tree.Name, fields: Fields) -> tree.Record:
        return tree.Record(cover(word, fields), name, word.doc, fields.value)

    def context(self, word: Token, fields: Fields) -> tree.Context:
        return tree.Context(cover(word, fields), word.doc, fields.value)

    def event(
        self,
        internal: Token | None,
        word: Token,
        name: tree.Name,
        fields: Fields | None,
        stored: Spanned[tree.Text] | None,
    ) -> tree.Event:
        first = internal or word
        return tree.Event(
            cover(first, name, fields, stored),
            name,
            first.doc,
            internal is not None,
            _inside(fields),
            _text(stored),
        )

    def action(
        self, word: Token, name: tree.Name, fields: Fields | None
    ) -> tree.Action:
        return tree.Action(cover(word, name, fields), name, word.doc, _inside(fields))

    def task(
        self,
        word: Token,
        name: tree.Name,
        fields: Fields | None,
        _arrow: Token,
        result: Operand,
    ) -> tree.Task:
        span = cover(word, result)
        return tree.Task(span, name, word.doc, _inside(fields), result.value)

    def guard(
        self, word: Token, name: tree.Name, _is: Token, test: Operand
    ) -> tree.Guard:
        return tree.Guard(cover(word, test), name, word.doc, test.value)

    def upgrade(
        self,
        word: Token,
        _from: Token,
        number: Token,
        _with: Token,
        function: tree.Name,
    ) -> tree.Upgrade:
        return tree.Upgrade(cover(word, function), literals.version(number), function)

    def check_condition(self, word: Token, when: Token, test: Operand) -> tree.Check:
        kind: Literal["always", "never"] = (
            "always" if when.text == "always" else "never"
        )
        return tree.Check(cover(word, test), kind, test.value, [])

    def check_before(
        self, word: Token, earlier: tree.Name, _before: Token, later: tree.Name
    ) -> tree.Check:
        return tree.Check(cover(word, later), "before", None, [earlier, later])

    def check_reachable(
        self, word: Token, _kind: Token, state: tree.Name
    ) -> tree.Check:
        return tree.Check(cover(word, state), "reachable", None, [state])

    def check_settles(self, word: Token, kind: Token) -> tree.Check:
        return tree.Check(cover(word, kind), "settles", None, [])
