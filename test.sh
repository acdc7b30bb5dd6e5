#!/bin/sh
# Run the tests. Options go to pytest:  ./test.sh [--slow] [--download] [-k NAME]
cd "$(dirname "$0")" || exit 2
exec sh scripts/python.sh dev pytest "$@"
