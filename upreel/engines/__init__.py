"""Model families: each loads its weights into an engine, which opens streams. Internal."""
