"""The built-in model: small, causal, and shipped with its weights."""
