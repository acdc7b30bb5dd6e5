"""Check the direction of imports. import-linter has a command, but no module for `python -m`."""

from importlinter.cli import lint_imports_command

if __name__ == "__main__":
    lint_imports_command(["--no-cache"])
