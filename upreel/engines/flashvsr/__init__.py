"""FlashVSR: a causal projector, a one-step diffusion transformer (the DiT), and a causal decoder."""
