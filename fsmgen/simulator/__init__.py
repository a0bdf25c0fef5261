"""Steps through a generated module in virtual time, showing effects and running none."""

from fsmgen.simulator.json_lines import replay
from fsmgen.simulator.simulation import BadInput, Simulation

__all__ = ["BadInput", "Simulation", "replay"]
