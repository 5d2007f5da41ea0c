"""The stage that runs a job's models over tiles of each frame."""
