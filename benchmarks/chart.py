"""The chart of docs/performance.md: the cost of an event, for each library and shape."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

OURS = {
    "methods": "fsmgen: a method",
    "transition": "fsmgen: transition",
    "Runner": "fsmgen: Runner",
}
PEERS = (
    "tinyactors",
    "automat",
    "transitions",
    "xstate-statemachine",
    "sismic",
    "python-statemachine",
)


def draw_events(nanoseconds: dict[str, dict[str, float]], path: Path) -> None:
    rows = [*OURS, *PEERS]
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = figure.subplots(1, len(nanoseconds), sharex=True, sharey=True)
    for panel, (shape, times) in zip(panels, nanoseconds.items(), strict=True):
        for row, name in enumerate(rows):
            if name in times:
                colour = "#1f6feb" if name in OURS else "#8c959f"
                panel.plot(times[name], row, "o", color=colour)
                label = f"{float(f'{times[name]:.2g}'):,.0f}"
                place = {"xytext": (6, -3), "textcoords": "offset points"}
                panel.annotate(label, (times[name], row), fontsize=8, **place)
        panel.set(
            title=shape, xscale="log", xlim=(20, 2e7), ylim=(len(rows) - 0.5, -0.5)
        )
        panel.set_xticks([1e2, 1e4, 1e6], ["100", "10k", "1M"])
        panel.set_yticks(range(len(rows)), [OURS.get(name, name) for name in rows])
        panel.minorticks_off()
        panel.grid(axis="y", color="#eaeef2")
    figure.supxlabel(
        "nanoseconds an event, on a log scale: further left is faster", size=10
    )
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "fsmgen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
