"""Where networks run: devices, Keras, ONNX export and quantising."""
