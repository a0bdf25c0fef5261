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

# A `match` tries its cases in turn; past this many, a table is quicker.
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
            rows = {kind: f"lambda state, event: ({cases[kind]})" for kind in cases}
            self.tables.append(
                Table(name, f"dict[type, {py['Callable']}[..., _Result]]", rows)
            )
            body = [
                f"step = {name}.get(type(event))",
                "return step(self, event) if step else None",
            ]
        else:
            body = ["match event:"]
            for kind, step in cases.items():
                body += f"    case {kind}():", f"        return {step}"
            body.append("return None")
        listed = [self._receiver(state), f"event: {py['object']}"]
        return Function("_handle", listed, "_Result | None", body)

    def _method(
        self, state: State, event: Event, method: Method
    ) -> tuple[list[Function], str | None]:
        """The functions, and the one that takes any form of the state, if not the driver."""
        signatures, paired = method.typing.signatures, event in self.methods.effectful
        listed = parameters(self.printer, event.fields)
        given = [each.attribute for each in event.fields]
        wide = shapes.widest(state)
        public = Function(event.method, [], "", [], self._doc(state, event))
        overloads = []
        if len(signatures) == 1:
            accepts, returns = signatures[0]
        else:
            accepts = wide
            returns = frozenset(
                shapes.widest(each.state) for one in signatures for each in one.returns
            )
            overloads = [
                Function(
                    event.method,
                    [self._receiver(state, each.accepts), *listed],
                    self._result(each.returns, paired),
                    [],
                    decorator=self.py["overload"],
                )
                for each in signatures
            ]
        public.parameters = [self._receiver(state, accepts), *listed]
        public.returns = self._result(returns, paired)
        public.body = fresh_defaults(self.printer, event.fields)
        if method.body is None:
            step = call("_run", "self", call(event.class_name, *given))
            public.body.append(f"return {self._narrowed(step, public.returns, paired)}")
            return [*overloads, public] if signatures else [], None
        body = print_body(self.values, method.body, state, event, paired=paired)
        built = self._built(state, method.body)
        takes_any = any(shapes.covers(each.accepts, wide) for each in signatures)
        exact = not state.parallel or (accepts == wide and built <= returns)
        if takes_any and exact:
            public.body += body
            return [*overloads, public], public.name
        plain = parameters(self.printer, event.fields, defaults=False)
        private = Function(
            f"_on_{event.method}",
            [self._receiver(state), *plain],
            self._result(built, paired),
            body,
        )
        step = call(f"self.{private.name}", *given)
        if not all(
            any(shapes.covers(a, b) for a in returns) for b in built
        ) or shapes.variables(returns):
            step = call(self.py["cast"], string(public.returns), step)
        public.body.append(f"return {step}")
        return [*overloads, public, private] if signatures else [private], private.name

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
        anything = shapes.anything(self.values.plans.machine.root)
        if returns == self._result(anything, paired):
            return step
        return call(self.py["cast"], string(returns), step)

    def _doc(self, state: State, event: Event) -> str | None:
        states = dict.fromkeys([*state.subtree(), *state.lineage()])
        moves = self.values.plans.moves(states, event)
        docs = [event.doc, *(each.transition.doc for each in moves if each.transition)]
        return "\n\n".join(dict.fromkeys(filter(None, docs))) or None
