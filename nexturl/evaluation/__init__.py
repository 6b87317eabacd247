"""Replays a log to measure how well nexturl predicts, and whether warming pays."""
