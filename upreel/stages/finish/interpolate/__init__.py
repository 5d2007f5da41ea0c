"""Frame interpolation: an interpolator says where each new pixel comes from, and `warps` fetches it."""
