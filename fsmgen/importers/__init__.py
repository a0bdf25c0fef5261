"""Other formats, translated to specs."""
