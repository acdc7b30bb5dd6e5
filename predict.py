#!/usr/bin/env python3
"""`cmrc predict`, from a checkout. Sets up .venv first if this Python lacks what it needs."""

import sys

from scripts.environment import run_in_environment

if __name__ == "__main__":
    run_in_environment("predict", ["cmrc", "predict", *sys.argv[1:]])
