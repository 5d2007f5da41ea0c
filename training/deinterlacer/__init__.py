"""Trains the deinterlacer: `python -m training.deinterlacer`."""
