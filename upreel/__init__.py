"""Offline video restoration that keeps every frame and survives any crash."""

__version__ = "0.1.0"
