"""The parts of the Faust worker. `streams.app` puts them together."""
