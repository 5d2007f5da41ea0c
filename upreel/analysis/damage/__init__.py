"""The analysers that measure each shot's faults."""
