"""From the paths that a user gives to recorded jobs."""
