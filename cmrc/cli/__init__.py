"""The commands' arguments. Each command imports its work when it runs, so `--help` is instant."""
