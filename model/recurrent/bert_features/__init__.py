"""What only `full` needs: features from a BERT for the BiGRU reader."""
