#!/bin/sh
# Run a module in an environment that has its packages:
#   scripts/python.sh predict|train|dev MODULE [ARGUMENT...]
# Set PYTHON to choose the interpreter.
true >&2 || exec 2>/dev/null # or, with it closed, messages would go to standard output
for python in ${PYTHON:+"$PYTHON"} python3 python python3.14 python3.13 python3.12 python3.11; do
    if "$python" -S -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        exec "$python" "$(dirname "$0")/environment.py" "$@"
    fi
done
echo "cmrc: found no Python 3.11 or later. Install one, or name it in PYTHON." >&2
exit 2
