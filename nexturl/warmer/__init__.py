"""Turns predictions into cache hits."""
