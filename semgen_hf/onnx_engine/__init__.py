"""The CPU engine: backbones and encoders as ONNX Runtime graphs with int8 weights."""

import os

# ONNX Runtime reads this once, when it starts. Left on, it writes a device id and queues events for Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
