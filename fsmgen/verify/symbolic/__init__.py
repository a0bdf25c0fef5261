"""Evaluates expressions on data that is not known."""
