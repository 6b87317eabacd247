"""The torch networks, their export to ONNX, and the training job."""
