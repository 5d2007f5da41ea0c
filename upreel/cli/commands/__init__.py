"""The commands. Each parses its arguments, calls the service and prints."""
