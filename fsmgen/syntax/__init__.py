"""The first stage: a spec's text becomes a syntax tree, or located errors."""

from fsmgen.syntax.parser import parse, parse_partial

__all__ = ["parse", "parse_partial"]
