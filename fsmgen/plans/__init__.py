"""Statechart semantics: what each transition exits, runs and enters."""
