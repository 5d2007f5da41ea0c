"""Trains the networks of the `tape` and `dust` repairs."""
