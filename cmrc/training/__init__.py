"""The training command: its loop, batches, calibration and curves."""
