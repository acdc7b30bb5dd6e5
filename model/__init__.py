"""The readers, their interfaces and their folders on disk. Every module here is private."""

import os

# ONNX Runtime reads this as it is imported. We contact nothing but the downloads in our docs.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
