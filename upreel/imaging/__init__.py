"""The torch basics that stages and engines share: clips, colour, resampling and devices. Internal."""
