"""Envelope matching."""
