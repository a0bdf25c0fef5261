"""Draws a machine. `chart` decides what is shown; each notation only prints it."""

from __future__ import annotations

from fsmgen.diagrams import dot, mermaid
from fsmgen.diagrams.chart import chart_of
from fsmgen.model.machine import Machine

__all__ = ["NOTATIONS", "render"]

NOTATIONS = {"mermaid": mermaid.write, "dot": dot.write}


def render(machine: Machine, notation: str = "mermaid") -> str:
    """The source of the machine's diagram. A comment may be put before it."""
    return "\n".join(NOTATIONS[notation](chart_of(machine))) + "\n"
