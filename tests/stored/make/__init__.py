"""Stores one of everything that users store, for later releases to open.

`python -m tests.stored.make tests/stored/VERSION` is run once at each release. It drives the
product as a user would, and checks that the release itself goes on as an unbroken run does.
"""
