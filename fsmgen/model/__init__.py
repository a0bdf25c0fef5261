"""The resolved model: a spec in which every name points at what it means."""
