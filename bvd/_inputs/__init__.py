"""From what users pass to what the core reads, with every check and its message."""
