"""Reasons about the numbers in an explored graph. Only this package imports z3."""
