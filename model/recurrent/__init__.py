"""The BiGRU reader: `lite`, `paper` and `full`."""
