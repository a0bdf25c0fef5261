"""Prints plans as a Python module."""
