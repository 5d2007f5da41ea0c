"""Previews: a few moments of a video, restored by each model, as a page and a contact sheet."""

from pathlib import Path

VIEWER_FOLDER = Path(__file__).with_name("viewer")
"""The before-and-after viewer and the theme, which a preview's page shares with `upreel serve`."""
