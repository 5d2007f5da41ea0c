"""Measuring a source's pictures during planning, with numpy alone. Internal."""
