"""Models on disk: our own `model_files`, and the `export` to ONNX."""
