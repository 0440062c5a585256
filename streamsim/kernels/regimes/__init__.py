"""Kernels that look for a change of regime."""
