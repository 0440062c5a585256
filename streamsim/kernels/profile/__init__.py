"""Matrix profiles, of streams and of whole series."""
