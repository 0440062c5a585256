"""Euclidean distances between templates and windows."""
