"""Spells the module's own names and imports so that no name in the spec hides one."""

from __future__ import annotations

import builtins
import keyword
import sys
from collections import defaultdict
from collections.abc import Container, Iterator

from fsmgen.diagnostics import Span
from fsmgen.emit.marks import marked, unmarked
from fsmgen.model import names
from fsmgen.model.machine import Field, Global, Imported, Machine, Record, State

_SUPPORT = {
    name: module
    for module, listed in {
        "collections": "deque",
        "collections.abc": "Awaitable Callable Iterator",
        "copy": "deepcopy",
        "datetime": "datetime timedelta",
        "decimal": "Decimal",
        "enum": "StrEnum",
        "functools": "cache",
        "inspect": "isawaitable",
        "math": "isfinite",
        "msgspec": "UNSET Raw Struct UnsetType ValidationError field to_builtins",
        "msgspec.json": "Decoder Encoder",
        "msgspec.structs": "fields replace",
        "pathlib": "PurePath",
        "typing": """
            TYPE_CHECKING Any ClassVar Final Generic Literal NamedTuple Never Protocol
            TypeAlias TypeGuard Union assert_never cast final overload
            """,
    }.items()
    for name in listed.split()
}
_USED_BUILTINS = names.NEEDED_BUILTINS | names.PURE_BUILTINS


def fresh(name: str, *taken: Container[str]) -> str:
    while keyword.iskeyword(name) or any(name in each for each in taken):
        name += "_"
    return name


class Namespace:
    """`py["Literal"]` imports a builtin or a support name, and gives its spelling."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._members = set(_members(machine))
        self.declared = set(_declared(machine))
        # Names that a local variable or a new global must avoid.
        self.taken = {*self.declared, *names.API, *_SUPPORT, "TypeVar", *_USED_BUILTINS}
        self._imports: dict[tuple[str, str], str] = {}
        self._spans: dict[tuple[str, str], Span] = {}
        self._regions: dict[State, str] = {}
        # The effects that are built once, by name.
        self.constants: dict[str, str] = {}
        self._constant_names: dict[tuple[str, str], str] = {}
        # The name, return type and result of each function that builds a default.
        self.factories: dict[Field, tuple[str, str, str]] = {}
        for state in machine.states:
            if state.parallel:
                self._name_regions(state)

    def __getitem__(self, name: str) -> str:
        if name not in _SUPPORT and not hasattr(builtins, name):
            raise KeyError(name)
        module = _SUPPORT.get(name, "builtins")
        symbol = self.machine.globals.get(name)
        if isinstance(symbol, Imported) and (symbol.module, symbol.original) == (
            module,
            name,
        ):
            return self.of(symbol)
        hidden = name in self._members or name in self.declared
        if module == "builtins" and not hidden:
            return name
        return self._import(module, name, name, hidden)

    def of(self, symbol: Global) -> str:
        name = names.identifier(symbol.name)
        if not isinstance(symbol, Imported):
            return name
        self._spans[symbol.module, symbol.original] = symbol.span
        return self._import(symbol.module, symbol.original, name, name in self._members)

    def new(self, name: str) -> str:
        """A name for something of the module's own making."""
        name = fresh(name, self.taken, self._members)
        self.taken.add(name)
        return name

    def reserve(self, member: str) -> None:
        """Keep the module's later names clear of one that a class binds."""
        self._members.add(member)

    def constant(self, name: str, value: str) -> str:
        """The name under which the module builds `value` once."""
        key = name, unmarked(value)
        if key not in self._constant_names:
            self._constant_names[key] = self.new(f"_{names.snake_case(name).upper()}")
            self.constants[self._constant_names[key]] = unmarked(value)
        return self._constant_names[key]

    def region(self, region: State) -> str:
        """The attribute of the parallel state that holds `region`."""
        return self._regions[region]

    def import_lines(self) -> list[list[str]]:
        """The standard library's, then msgspec's, then the rest, as isort has them."""
        plain: defaultdict[str, list[str]] = defaultdict(list)
        statements: list[tuple[str, str, list[str]]] = []
        for (module, name), spelling in sorted(self._imports.items(), key=_isort_key):
            text = name if spelling == name else f"{name} as {spelling}"
            span = self._spans.get((module, name))
            text = marked(text, span) if span else text
            if spelling != name:
                statements.append((module, name, [text]))
            elif len(plain[module]) == 0:
                statements.append((module, name, plain[module]))
            if spelling == name:
                plain[module].append(text)
        sections: list[list[str]] = [[], [], []]
        for module, _, listed in statements:
            package = module.partition(".")[0]
            section = (
                0 if package in sys.stdlib_module_names else 2 - (package == "msgspec")
            )
            sections[section].append(f"from {module} import {', '.join(listed)}")
        return [each for each in sections if each]

    def _import(self, module: str, name: str, spelling: str, hidden: bool) -> str:
        if (module, name) not in self._imports:
            self._imports[module, name] = self.new(spelling) if hidden else spelling
        return self._imports[module, name]

    def _name_regions(self, state: State) -> None:
        used = {"context", "self", *self.declared}
        used |= {each.attribute for up in state.lineage() for each in up.fields}
        used |= {each.method for each in self.machine.events.values() if each.public}
        for region in state.children:
            name = names.snake_case(region.name)
            if name in used or not name.isidentifier():
                name = f"{names.snake_case(region.class_name)}_region"
            self._regions[region] = name = fresh(name, used)
            used.add(name)
            self._members.add(name)


def _isort_key(item: tuple[tuple[str, str], str]) -> tuple[str, int, str]:
    (module, name), _ = item
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2
    return module.lower(), kind, name.lower()


def _members(machine: Machine) -> Iterator[str]:
    """Names bound inside classes and functions."""
    records = [each for each in machine.globals.values() if isinstance(each, Record)]
    events, actions = machine.events.values(), machine.actions.values()
    tasks = machine.tasks.values()
    yield from ("self", "event", "state", "context", "actions", "step", "result")
    yield from (each.attribute for each in machine.context)
    for owners in records, machine.states, events, actions, tasks:
        yield from (each.attribute for owner in owners for each in owner.fields)
    for callables in events, actions, tasks:
        yield from (each.method for each in callables)


def _declared(machine: Machine) -> Iterator[str]:
    """Names that the spec causes to be bound at the top of the module."""
    yield from map(names.identifier, machine.globals)
    for state in machine.states:
        yield state.class_name
        yield names.narrower_name(state.class_name)
        if state.compound:
            yield names.union_name(state.class_name)
    for owners in machine.events, machine.actions, machine.jobs:
        yield from (each.class_name for each in owners.values())
