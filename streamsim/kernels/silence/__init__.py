"""Series that stop, or send only nulls."""
