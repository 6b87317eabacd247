"""Measurements for the pages under docs/benchmarks. Run one as `python -m benchmarks.NAME`."""
