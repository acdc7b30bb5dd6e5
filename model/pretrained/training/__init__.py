"""Training `large`: its questions, their passes, the optimiser, and the run."""
