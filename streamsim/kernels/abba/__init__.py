"""ABBA pieces and their symbols."""
