"""Running one claimed step of a job, for a worker and for a local run alike."""
