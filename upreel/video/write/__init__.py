"""Encoding segments, joining them with the source's other streams, and verifying the result."""
