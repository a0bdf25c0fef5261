"""Specs that grow along one axis each. `SHAPES` gives the usual size of each."""

from collections.abc import Callable, Iterable


def _spec(*parts: str | Iterable[str]) -> str:
    lines = ["machine Grown"]
    for part in parts:
        lines += [part] if isinstance(part, str) else part
    return "\n".join(lines) + "\n"


def _ring(count: int, more: str = "") -> list[str]:
    return [
        f"state S{n} {{ on next -> S{(n + 1) % count}{more} }}" for n in range(count)
    ]


def states(count: int) -> str:
    return _spec(
        "context(laps: int = 0)\nevent next\nevent back\naction note(laps: int)",
        _ring(count, "; on back if laps < 3 -> S0 { laps += 1; note(laps) }"),
    )


def events(count: int) -> str:
    def state(own: int) -> str:
        targets = (f"on e{n} -> S{(own + n + 1) % 5}(event.n)" for n in range(count))
        return f"state S{own}(n: int = 0) {{ {'; '.join(targets)} }}"

    return _spec((f"event e{n}(n: int)" for n in range(count)), map(state, range(5)))


def levels(count: int) -> str:
    opening = (
        f"state L{n} {{ entry {{ note({n}) }}; exit {{ note(-{n}) }}\n"
        f"state Side{n} {{ on dive -> Deepest }}"
        for n in range(count)
    )
    return _spec(
        "event dive\nevent rise\naction note(level: int)",
        "state Top { on dive -> Side0 }",
        opening,
        "state Deepest { on rise -> Top }",
        "}" * count,
    )


def regions(count: int) -> str:
    """Each region has an event of its own, and one event moves them all."""
    return _spec(
        "event all",
        (f"event flip{n}" for n in range(count)),
        "parallel Panel {",
        (
            f"state R{n} {{ state Off {{ on flip{n}, all -> On }}\n"
            f"state On {{ on flip{n}, all -> Off }} }}"
            for n in range(count)
        ),
        "}",
    )


def context_fields(count: int) -> str:
    return _spec(
        f"context({', '.join(f'f{n}: int = 0' for n in range(count))})",
        (f"event set{n}(value: int)" for n in range(count)),
        "state Open {",
        (f"on set{n} if f{n} < 9 {{ f{n} += event.value }}" for n in range(count)),
        "}",
    )


def history(count: int) -> str:
    return _spec(
        "event next\nevent pause\nevent resume",
        "state Playing { on pause -> Paused; deep history Last",
        _ring(count),
        "}\nstate Paused { on resume -> Last }",
    )


def region_states(count: int) -> str:
    return _spec(
        "event next\nevent flip",
        "parallel Both { state Wheel {",
        _ring(count),
        "}\nstate Lamp { state Off { on flip -> On }; state On { on flip -> Off } } }",
    )


def timers(count: int) -> str:
    return _spec("event next", _ring(count, "; after 5s -> S0"))


def eventless_chain(count: int) -> str:
    return _spec(
        "context(n: int = 0)\nevent next",
        (
            f"state S{n} {{ always if n > {n} -> S{n + 1}; on next {{ n += 1 }} }}"
            for n in range(count)
        ),
        f"final state S{count}",
    )


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "states": (states, 100),
    "events": (events, 20),
    "levels": (levels, 2),
    "regions": (regions, 3),
    "context fields": (context_fields, 5),
    "history": (history, 100),
    "states in a region": (region_states, 100),
    "timers": (timers, 100),
    "eventless chain": (eventless_chain, 10),
}
