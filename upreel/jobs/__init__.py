"""Jobs, from a path to a published output. Internal."""
