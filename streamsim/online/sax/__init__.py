"""SAX words and bags of patterns."""
