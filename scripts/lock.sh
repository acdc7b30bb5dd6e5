#!/bin/sh
# Rewrite requirements/*.txt from pyproject.toml. Needs uv; pass --upgrade for newer versions.
set -eu
cd "$(dirname "$0")/.."
lock() {
    uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
        --custom-compile-command scripts/lock.sh "$@"
}
lock --extra dev -o requirements/dev.txt "$@"
lock --extra train -c requirements/dev.txt -o requirements/train.txt
lock -c requirements/dev.txt -o requirements/predict.txt
lock --extra gpu -c requirements/dev.txt -o requirements/gpu.txt
