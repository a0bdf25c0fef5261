"""Gives the file's ids names that a spec can use, and that clash with nothing."""

from __future__ import annotations

import keyword
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from fsmgen.importers.scxml.chart import Chart
from fsmgen.importers.scxml.document import Element
from fsmgen.importers.scxml.events import Event, Events
from fsmgen.model import names

_FROM_MATH = ("ceil", "floor", "fmod", "inf", "isfinite", "nan", "sqrt", "trunc")
_RESERVED = {*names.API, *names.CONTROL_EFFECTS, *keyword.kwlist, "LogEffect"}
_RESERVED_CLASSES = {name for name in _RESERVED if name[0].isupper()}
_RESERVED_FIELDS = {
    *_RESERVED_CLASSES,
    *names.CLASS_ATTRIBUTES,
    *keyword.kwlist,
    "event",
    "self",
}


def words(text: str) -> str:
    """The text as an identifier that starts with a letter, or else empty."""
    text = unicodedata.normalize("NFKC", text)
    spaced = "".join(each if f"a{each}".isidentifier() else "_" for each in text)
    name = "_".join(filter(None, spaced.split("_")))
    return name if not name or name[0].isidentifier() else f"n{name}"


def class_name(text: str) -> str:
    """`log-in` gives `LogIn`, and `b1.2` gives `B1_2`."""
    name = ""
    for word in words(text).split("_"):
        joins_digits = name[-1:].isdigit() and word[:1].isdigit()
        name += "_" * joins_digits + names.pascal_case(word)
    return unicodedata.normalize("NFKC", name)


def _key(name: str) -> str:
    """The same for any two names that a change of case could make equal."""
    return name.replace("_", "").casefold()


class _Namespace:
    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)
        self._tried: Counter[tuple[str, str]] = Counter()

    def claim(
        self,
        name: str,
        suffix: str,
        needs: Callable[[str], set[str]] = lambda name: {name},
    ) -> str:
        """The first of `name`, `name<suffix>`, `name<suffix>2`... whose needs are free."""
        while True:
            count = self._tried[name, suffix]
            self._tried[name, suffix] += 1
            candidate = name + suffix * (count > 0) + str(count) * (count > 1)
            if self.taken.isdisjoint(needs(candidate)):
                self.taken |= needs(candidate)
                return candidate


def _field_names(originals: Collection[str]) -> dict[str, str]:
    """Those that work stay as they are, since JSON shows them."""
    kept = {each for each in originals if each and _is_public_name(each)}
    kept -= _RESERVED_FIELDS
    space = _Namespace(kept | _RESERVED_FIELDS)
    return {
        each: each if each in kept else space.claim(words(each) or "data", "_value")
        for each in originals
    }


def _is_public_name(text: str) -> bool:
    is_normal = unicodedata.is_normalized("NFKC", text)
    return is_normal and text.isidentifier() and not text.startswith("_")


def _state_needs(name: str) -> set[str]:
    spelt = names.pascal_case(name)
    return {spelt, names.union_name(spelt), f"state:{_key(name)}"}


def _event_needs(name: str) -> set[str]:
    spelt = names.pascal_case(name)
    is_caseless = names.snake_case(name) == spelt
    return {f"{spelt}Event", f"method:{_key(name)}", *[spelt] * is_caseless}


class Names:
    def __init__(self, chart: Chart, events: Events) -> None:
        self.variables = _field_names(chart.data)
        self._fields = _Namespace([*self.variables.values(), *_RESERVED_FIELDS])
        module = _Namespace(self._fields.taken)
        self.states = {
            state: module.claim(
                class_name(state.get("id")) or f"Unnamed{state.tag.title()}",
                "State",
                _state_needs,
            )
            for state in chart.states
        }
        # For a history with content: a twin without it, to target from inside its parent.
        self.twins = {
            history: module.claim(
                f"{self.states[history]}Within", "State", _state_needs
            )
            for history in chart.targeted_from_within
        }
        # For late binding: the field that says whether a state's data has its values.
        self.bound = {
            state: self._fields.claim(f"{names.snake_case(name)}_entered", "_once")
            for state, name in self.states.items()
            if state.find("datamodel") and chart.root.get("binding") == "late"
        }
        # An event is a method, beside the context and the regions of a state's class.
        regions = [name for state, name in self.states.items() if _is_region(state)]
        module.taken |= {f"method:{_key(name)}" for name in ["context", *regions]}
        self.events = {
            event: module.claim(
                words(f"{event.name}_{event.send_id}") or "unnamed",
                "_event",
                _event_needs,
            )
            for event in events.all
            if not event.is_finished
        }
        self.imports: dict[str, str] = {}
        self._aliases: dict[str, str] = {}

    def event_fields(self, event: Event) -> dict[str, str]:
        return _field_names(event.payload.fields)

    def function(self, name: str) -> str:
        """How to call a builtin or a function of `math`, which a field may hide."""
        if name not in self._aliases:
            self._aliases[name] = self._fields.claim(name, "_of")
        alias = self._aliases[name]
        if alias != name or name in _FROM_MATH:
            module = "math" if name in _FROM_MATH else "builtins"
            line = f"from {module} import {name}" + f" as {alias}" * (alias != name)
            self.imports[alias] = line
        return alias


def _is_region(state: Element) -> bool:
    return state.parent is not None and state.parent.tag == "parallel"
