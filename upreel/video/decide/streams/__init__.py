"""Deciding what an output holds beside its video: sound, subtitles, attachments and chapters."""
