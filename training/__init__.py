"""Trains the built-in model. Run `python -m training --help`."""
