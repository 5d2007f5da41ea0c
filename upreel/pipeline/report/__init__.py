"""The evidence of a job: a manifest of hashes, a report as JSON, and the same report as a page."""
