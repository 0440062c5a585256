"""The tables and scratch space of each way to screen windows for Euclidean templates."""
