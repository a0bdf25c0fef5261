"""A compiler from statechart specs to typed Python."""
