"""Turns a way through a graph into a real run of the generated code."""
