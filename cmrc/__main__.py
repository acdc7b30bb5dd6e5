"""`python -m cmrc`."""

import sys

from cmrc.cli.main import main as _main

if __name__ == "__main__":
    sys.exit(_main())
