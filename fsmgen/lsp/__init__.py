"""The language server. `server` speaks the protocol; the rest answer about one text."""
