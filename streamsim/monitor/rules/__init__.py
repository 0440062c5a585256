"""The kinds of rule, and the runners that hold their state."""
