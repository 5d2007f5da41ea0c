"""The stored values that planning decides and every later step obeys. Internal."""
