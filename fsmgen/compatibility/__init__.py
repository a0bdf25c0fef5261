"""Refuses a change to a spec that would strand the instances that it has stored."""

from fsmgen.compatibility.reviewing import review, timer_table

__all__ = ["review", "timer_table"]
