"""A seeded suite of scenes that invite mistakes, on every medium, and what planning makes of them."""
