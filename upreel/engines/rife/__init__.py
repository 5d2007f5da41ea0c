"""RIFE, the frame interpolation network of Huang and others (2022)."""
