"""Predicts each visitor's next URLs from access logs. The public API is `nexturl.api`."""

import os

# ONNX Runtime's own builds report to their maker, unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
