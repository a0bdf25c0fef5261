"""SCXML charts that grow along one axis each. `CHARTS` gives the usual size of each."""

from collections.abc import Callable, Iterable


def _chart(body: Iterable[str], fields: int = 1) -> str:
    data = "".join(f'<data id="f{n}" expr="0"/>\n' for n in range(fields))
    return (
        '<scxml xmlns="http://www.w3.org/2005/07/scxml" datamodel="ecmascript">\n'
        f"<datamodel>{data}</datamodel>\n{''.join(body)}</scxml>\n"
    )


def _transition(event: str, target: str, field: str = "f0") -> str:
    return (
        f'<transition event="{event}" cond="{field} &lt; 9" target="{target}">'
        f'<assign location="{field}" expr="{field} + 1"/></transition>\n'
    )


def states(count: int) -> str:
    return _chart(
        f'<state id="s{n}">{_transition("next", f"s{(n + 1) % count}")}</state>'
        for n in range(count)
    )


def events(count: int) -> str:
    def state(own: int) -> str:
        moves = (_transition(f"key.e{n}", f"s{(own + n) % 5}") for n in range(count))
        return f'<state id="s{own}">{"".join(moves)}</state>'

    return _chart(map(state, range(5)))


def levels(count: int) -> str:
    opening = (f'<state id="l{n}">{_transition(f"up{n}", "l0")}' for n in range(count))
    return _chart([*opening, "</state>" * count])


def regions(count: int) -> str:
    each = (
        f'<state id="r{n}"><state id="off{n}">{_transition("flip", f"on{n}")}</state>'
        f'<state id="on{n}">{_transition("flip", f"off{n}")}</state></state>'
        for n in range(count)
    )
    return _chart(['<parallel id="panel">', *each, "</parallel>"])


def data(count: int) -> str:
    moves = (_transition(f"set{n}", "open", f"f{n}") for n in range(count))
    return _chart(['<state id="open">', *moves, "</state>"], fields=count)


CHARTS: dict[str, tuple[Callable[[int], str], int]] = {
    "SCXML states": (states, 100),
    "SCXML events": (events, 20),
    "SCXML levels": (levels, 2),
    "SCXML regions": (regions, 3),
    "SCXML data": (data, 5),
}
