"""SAX words, and bags of them."""
