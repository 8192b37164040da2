"""The neural networks: the only code that imports TensorFlow."""

import os

# These are read when the libraries are first imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["KERAS_BACKEND"] = "tensorflow"
# oneDNN announces itself at any log level, and its rounding depends on the processor.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# By default the first process takes all of a GPU's memory, and other workers get none.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("TF_DETERMINISTIC_OPS", "1")
