"""Bytes to points, for every transport."""
