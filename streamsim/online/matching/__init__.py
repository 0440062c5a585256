"""Templates, and the methods that match them."""
