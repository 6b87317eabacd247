"""Checks a deployment from where it is run, and changes nothing."""
