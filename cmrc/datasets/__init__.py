"""The `cmrc data` commands: fetch, make, split and perturb."""
