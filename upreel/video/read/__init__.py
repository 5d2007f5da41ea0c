"""Decoding a source into the frames that its plan describes."""
