#!/usr/bin/env python3
"""`cmrc train`, from a checkout. Sets up .venv first if this Python lacks what it needs."""

import sys

from scripts.environment import run_in_environment

if __name__ == "__main__":
    run_in_environment("train", ["cmrc", "train", *sys.argv[1:]])
