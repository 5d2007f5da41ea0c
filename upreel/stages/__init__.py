"""Stages turn clips into clips, between the decoder and the encoder. Internal."""
