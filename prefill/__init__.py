"""Proposing boxes with ONNX models."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this once, when it is imported
