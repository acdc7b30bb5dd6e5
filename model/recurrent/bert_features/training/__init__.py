"""Fine-tuning `full`'s BERT, and caching what it sees."""
