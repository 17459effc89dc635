"""The CPU engine: backbones and encoders as ONNX Runtime graphs with int8 weights."""
