"""What each form of `check` means, and how it is decided."""
