"""What can be known of models without torch: names, files, options and downloads. Internal."""
