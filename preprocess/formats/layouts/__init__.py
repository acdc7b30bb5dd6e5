"""The JSON and CSV layouts of question files, a module for each."""
