"""Predicts which URLs each visitor will ask for next."""
