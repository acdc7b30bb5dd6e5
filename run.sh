#!/bin/sh
# Answer a question file:  ./run.sh DEV PREDICT [--system NAME|DIR] [--strict] [--help]
self=$(readlink -f "$0" 2>/dev/null) || self=$0
exec sh "$(dirname "$self")/scripts/python.sh" predict cmrc predict "$@"
