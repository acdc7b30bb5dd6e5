"""The JSON and spreadsheet layouts of question files, a module for each."""
