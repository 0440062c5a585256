"""Formats whose records start with the id of a schema in a Confluent-style registry."""
