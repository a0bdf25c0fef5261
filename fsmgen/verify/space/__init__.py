"""Explores the states that a machine can be in."""
