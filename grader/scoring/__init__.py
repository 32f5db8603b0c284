"""Turns runs and keys into grades. Pure: no files, no processes, no TensorFlow."""
