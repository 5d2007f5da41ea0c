"""This machine's cores and memory, and the helper processes that fill them. It loads no torch. Internal."""
