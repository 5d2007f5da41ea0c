"""Looking before and after the work: estimates, previews, comparisons and the doctor. Internal."""
