"""Faults that show only in the machine as a whole."""
