"""Reading, encoding, joining and verifying video: the only package that touches FFmpeg. Internal."""
