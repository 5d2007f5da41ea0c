"""The SQL record of jobs and the store of their files. Internal."""
