"""Deciding, from what probing found and from the options, what will be done to a source."""
