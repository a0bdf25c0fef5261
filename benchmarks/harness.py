"""Timing and reporting shared by the benchmark scripts.

    results = Results("events")
    times = best_times({"fsmgen": ours, "automat": theirs}, operations=10_000)
    results.figures("flat", times, "ns")
    results.at_least("flat: speed over automat", times["automat"] / times["fsmgen"], 4)
    results.finish()

`finish` prints the tables, and writes benchmarks/results/NAME.json.
"""

import gc
import json
import os
import platform
import resource
import time
from collections.abc import Callable, Mapping
from pathlib import Path

RESULTS = Path(__file__).parent / "results"


def cpu_time() -> float:
    """CPU seconds used by this process, and by the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_times(
    contenders: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 5,
    operations: int | Mapping[str, int] = 1,
    clock: Callable[[], float] = cpu_time,
) -> dict[str, float]:
    """Each contender's best time, in seconds an operation.

    One call does `operations` operations (a number for all, or one for each). The
    contenders take turns, so that a noisy moment does not fall on one of them alone.
    """
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        gc.collect()
        for name, run in contenders.items():
            count = operations if isinstance(operations, int) else operations[name]
            started = clock()
            run()
            best[name] = min(best[name], (clock() - started) / count)
    return best


class Results:
    """Figures and targets of one script."""

    _PER_SECOND = {"ns": 1e9, "µs": 1e6, "ms": 1e3}

    def __init__(self, name: str) -> None:
        self.name = name
        self._figures: dict[str, dict[str, dict[str, float]]] = {}
        self._targets: list[tuple[str, float, str, bool]] = []

    def figures(self, case: str, values: Mapping[str, float], unit: str) -> None:
        """One column of the table for `unit`. Give times in seconds, for ns, µs or ms."""
        scale = self._PER_SECOND.get(unit, 1)
        column = self._figures.setdefault(unit, {}).setdefault(case, {})
        column.update({name: value * scale for name, value in values.items()})

    def at_least(self, what: str, value: float, target: float) -> None:
        self._targets.append((what, value, f">= {target:,g}", value >= target))

    def at_most(self, what: str, value: float, target: float) -> None:
        self._targets.append((what, value, f"<= {target:,g}", value <= target))

    def finish(self) -> None:
        for unit, columns in self._figures.items():
            names = dict.fromkeys(name for c in columns.values() for name in c)
            rows = [
                [
                    name,
                    *(_number(c[name]) if name in c else "" for c in columns.values()),
                ]
                for name in names
            ]
            _print_table([[unit, *columns], *rows])
        if self._targets:
            rows = [
                [what, _number(value), target, "met" if met else "MISSED"]
                for what, value, target, met in self._targets
            ]
            _print_table([["target", "measured", "wanted", ""], *rows])
        record = {
            "python": platform.python_version(),
            "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
            "figures": self._figures,
            "targets": [
                dict(zip(("what", "measured", "wanted", "met"), target, strict=True))
                for target in self._targets
            ],
        }
        RESULTS.mkdir(exist_ok=True)
        text = json.dumps(record, indent=2, ensure_ascii=False)
        (RESULTS / f"{self.name}.json").write_text(text + "\n", encoding="utf-8")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _print_table(rows: list[list[str]]) -> None:
    """Print in Markdown, so that a table can go into the docs as it is."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print("| " + " | ".join(cells) + " |")
    print()
