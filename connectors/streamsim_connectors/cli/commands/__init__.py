"""A module for each command, named as its function is. Heavy imports go inside the functions."""
