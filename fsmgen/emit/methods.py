"""The functions that take a step: `start`, and a state's method for each event."""

from __future__ import annotations

from fsmgen.emit.bodies import print_body
from fsmgen.emit.driver import Driver, Table
from fsmgen.emit.expressions import Printer
from fsmgen.emit.literals import call, string
from fsmgen.emit.structs import Function, fresh_defaults, parameters
from fsmgen.emit.values import Values
from fsmgen.model.machine import Event, State
from fsmgen.plans import inline, shapes
from fsmgen.plans.methods import Method, Methods
from fsmgen.plans.signatures import Signature

# Events are tested for in turn; past this many, a table is quicker.
_MAX_CASES = 6


class Steps:
    def __init__(self, values: Values, methods: Methods, driver: Driver | None) -> None:
        self.values = values
        self.methods = methods
        self.driver = driver
        self.py = values.py
        self.printer = Printer(self.py)
        self.tables: list[Table] = []

    def start(self) -> Function:
        values, method = self.values, self.methods.start
        context = values.plans.machine.context
        listed = parameters(self.printer, context)
        returns = self._result(method.typing.signatures[0].returns, method.effects)
        body = fresh_defaults(self.printer, context)
        if method.body is None:
            given = call("Context", *(each.attribute for each in values.context))
            step = call("_start", *[given] * bool(context))
            body.append(f"return {self._narrowed(step, returns, method.effects)}")
        else:
            body += print_body(values, method.body, None, None, paired=method.effects)
        doc = "The initial state" + (", and its effects." if method.effects else ".")
        return Function("start", ["*", *listed] if listed else [], returns, body, doc)

    def of(self, state: State) -> list[Function]:
        """The methods of an outer state, ending with the one that dispatches."""
        functions: list[Function] = []
        cases: dict[str, str] = {}
        receiver = "state" if len(self.methods.of[state]) > _MAX_CASES else "self"
        for event, method in self.methods.of[state].items():
            own, entry = self._method(state, event, method)
            functions += own
            given = (f"event.{each.attribute}" for each in event.fields)
            step = call(f"{receiver}.{entry}", *given)
            if entry is None:
                step = call("_run", receiver, "event")
            elif event not in self.methods.effectful:
                step += ", ()"
            cases[event.class_name] = step
        return [*functions, self._dispatcher(state, cases)] if cases else []

    def _dispatcher(self, state: State, cases: dict[str, str]) -> Function:
        py = self.py
        if len(cases) > _MAX_CASES:
            name = py.new(f"_{state.member}_STEPS")
            rows = {
                kind: f"lambda state, event: {f'({step})' if step.endswith(', ()') else step}"
                for kind, step in cases.items()
            }
            self.tables.append(
                Table(name, f"dict[type, {py['Callable']}[..., _Result]]", rows)
            )
            body = [
                f"step = {name}.get(type(event))",
                "return step(self, event) if step else None",
            ]
        else:
            body = []
            for kind, step in cases.items():
                body += f"if type(event) is {kind}:", f"    return {step}"
            body.append("return None")
        listed = [self._receiver(state), f"event: {py['object']}"]
        return Function("_handle", listed, "_Result | None", body)

    def _method(
        self, state: State, event: Event, method: Method
    ) -> tuple[list[Function], str | None]:
        """The functions, and the one that takes any form of the state, if not the driver."""
        signatures, paired = method.typing.signatures, event in self.methods.effectful
        functions = self._declarations(state, event, signatures) if signatures else []
        given = [each.attribute for each in event.fields]
        if method.body is None:
            for public in functions[-1:]:
                step = call("_run", "self", call(event.class_name, *given))
                public.body += [
                    f"return {self._narrowed(step, public.returns, paired)}"
                ]
            return functions, None
        body = print_body(self.values, method.body, state, event, paired=paired)
        built, wide = self._built(state, method.body), shapes.widest(state)
        accepts, returns = _implemented(state, signatures)
        takes_any = any(shapes.covers(each.accepts, wide) for each in signatures)
        if takes_any and (not state.parallel or _fits(method.body, accepts, returns)):
            functions[-1].body += body
            return functions, event.method
        name = f"_on_{event.method}"
        for public in functions[-1:]:
            step = call(f"self.{name}", *given)
            if not built <= returns:
                step = call(self.py["cast"], string(public.returns), step)
            public.body.append(f"return {step}")
        listed = parameters(self.printer, event.fields, defaults=False)
        private = Function(
            name, [self._receiver(state), *listed], self._result(built, paired), body
        )
        return [*functions, private], name

    def _declarations(
        self, state: State, event: Event, signatures: list[Signature]
    ) -> list[Function]:
        """Any overloads, then the method itself, with its body still to be added."""
        listed = parameters(self.printer, event.fields)

        def declare(signature: Signature) -> Function:
            receiver = self._receiver(state, signature.accepts)
            returns = self._result(signature.returns, event in self.methods.effectful)
            return Function(event.method, [receiver, *listed], returns, [])

        overloads = [declare(each) for each in signatures if len(signatures) > 1]
        for each in overloads:
            each.decorator = self.py["overload"]
        public = declare(_implemented(state, signatures))
        public.doc = self._doc(state, event)
        public.body = fresh_defaults(self.printer, event.fields)
        return [*overloads, public]

    def _built(self, state: State, body: list[inline.Node]) -> shapes.Union:
        """The classes that an inlined body returns."""
        root, built = self.values.plans.machine.root, set()
        for node in inline.walk(body):
            if isinstance(node, inline.Rest):
                built.add(node.known.alternative(root))
            elif isinstance(node, inline.Stay):
                built.add(state)
        return frozenset(map(shapes.widest, built))

    def _receiver(self, state: State, accepts: shapes.Shape | None = None) -> str:
        if not state.parallel:
            return "self"
        return f"self: {self.values.annotation(frozenset([accepts or shapes.widest(state)]))}"

    def _result(self, returns: shapes.Union, paired: bool) -> str:
        annotation = self.values.annotation(returns)
        return self._paired(annotation) if paired else annotation

    def _paired(self, annotation: str) -> str:
        pair = self.py["tuple"]
        return f"{pair}[{annotation}, {pair}[Effect, ...]]"

    def _narrowed(self, step: str, returns: str, paired: bool) -> str:
        """The driver's result, as the type that the build has worked out for it."""
        step = step if paired else f"{step}[0]"
        root = self.values.plans.machine.root
        anything = self._result(shapes.anything(root), paired)
        if returns == anything and not self.values.is_vast(root):
            return step
        return call(self.py["cast"], string(returns), step)

    def _doc(self, state: State, event: Event) -> str | None:
        states = dict.fromkeys([*state.subtree(), *state.lineage()])
        moves = self.values.plans.moves(states, event)
        docs = [
            event.doc,
            *(each.transition.doc for each in moves[:1] if each.transition),
        ]
        return "\n\n".join(dict.fromkeys(filter(None, docs))) or None


def _implemented(state: State, signatures: list[Signature]) -> Signature:
    """The one signature, or else one that is wide enough for all the overloads."""
    if len(signatures) == 1:
        return signatures[0]
    ends = (each.state for signature in signatures for each in signature.returns)
    return Signature(shapes.widest(state), frozenset(map(shapes.widest, ends)))


def _fits(
    body: list[inline.Node], accepts: shapes.Shape, returns: shapes.Union
) -> bool:
    """Whether a type checker can see for itself that the body returns what is declared."""
    state, nodes = accepts.state, list(inline.walk(body))
    *_, root = state.lineage()
    moved = {each.region for each in nodes if isinstance(each, inline.Moved)}
    recalls = any(
        isinstance(test, inline.Remembers)
        for node in nodes
        if isinstance(node, inline.Branch)
        for test, _ in node.arms
    )
    same = set() if recalls else shapes.variables([accepts]) - moved
    ends = [
        shapes.shape_of(node.known, root) if isinstance(node, inline.Rest) else accepts
        for node in nodes
        if isinstance(node, inline.Rest | inline.Stay)
    ]
    ends += [accepts] * any(isinstance(n, inline.Rest) and n.if_moved for n in nodes)
    # Inference against two forms of one generic class is unreliable.
    distinct = len({each.state for each in returns}) == len(returns)
    return distinct and all(
        shapes.is_subtype(each, returns)
        for each in shapes.keeping(ends, same.__contains__)
    )
