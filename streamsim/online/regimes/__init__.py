"""Changes of regime in one series."""
