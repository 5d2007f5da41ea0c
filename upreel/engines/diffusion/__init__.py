"""Text-prompted restoration with Stable Diffusion 1.x and 2.x. Needs the extra `diffusion`."""
