"""The worker on a real broker. docs/benchmarks/stream.md has the method and the figures."""
