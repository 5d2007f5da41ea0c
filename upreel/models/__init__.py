"""Models, without torch: families, names, files, options and downloads. Internal."""
