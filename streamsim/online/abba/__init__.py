"""ABBA and fABBA."""
