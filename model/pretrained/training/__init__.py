"""Training `large`: its questions, their batches, the optimiser, and the run."""
