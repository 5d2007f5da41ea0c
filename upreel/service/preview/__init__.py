"""Previews: a few moments of a video, restored by each model, as a page and a contact sheet."""
