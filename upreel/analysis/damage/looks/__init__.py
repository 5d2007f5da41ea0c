"""What the tape and dust analysers measure in their close looks at a few of a shot's frames."""
