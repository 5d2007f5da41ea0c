"""The record of jobs, steps and workers, in SQLite or PostgreSQL."""
