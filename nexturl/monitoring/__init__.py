"""Metrics and health. Each long-running command declares its metrics once, in the module of its name.

No label may hold a user, a URL or any other text from a log.
"""
