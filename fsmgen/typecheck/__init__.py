"""Run mypy over drafts, and report what it finds at its place in the spec."""
