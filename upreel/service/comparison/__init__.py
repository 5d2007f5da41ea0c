"""Comparing two videos: scores for each frame, and their plot."""
