"""The formats of access logs. Each reads a line to a request, or to None if it is of another format."""
