"""Finding out what a source holds: its header, its packets and its frames."""
