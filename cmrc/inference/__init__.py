"""Systems and ensembles, and the commands that answer with them."""
