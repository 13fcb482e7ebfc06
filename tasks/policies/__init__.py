"""Exported policies: the bundle of files, its runner, ONNX editing and other people's formats."""
