"""TensorFlow and Keras, imported quietly. This takes seconds, so import it only where a network is about to run."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN announces itself on standard error, and lets the order of a sum, and so a vote, vary.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# These networks are too small to gain from threads, and training must leave cores for assessments.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

import keras
import tensorflow as tf

tf.get_logger().setLevel("ERROR")

__all__ = ["keras", "tf"]
