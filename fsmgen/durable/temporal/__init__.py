"""Runs generated machines on Temporal, a workflow an instance."""

try:
    from fsmgen.durable.temporal.store import TemporalInstances, TemporalStore
except ModuleNotFoundError as error:
    if error.name == "temporalio":
        error.add_note("install it with: pip install 'fsmgen[temporal]'")
    raise

__all__ = ["TemporalInstances", "TemporalStore"]
