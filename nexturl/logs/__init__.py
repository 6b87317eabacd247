"""From log lines to page views."""
