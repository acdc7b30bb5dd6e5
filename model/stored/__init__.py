"""What only earlier releases' folders and checkpoints need. Nothing here trains.

The readers never import this. Opening a folder or a checkpoint goes through migrations.py.
"""
