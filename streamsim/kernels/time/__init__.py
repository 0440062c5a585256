"""From timed points to evenly spaced samples."""
