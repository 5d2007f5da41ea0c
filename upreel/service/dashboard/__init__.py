"""The use cases of `upreel serve`. Its users are not trusted with paths, so each goes through `Folders`."""
