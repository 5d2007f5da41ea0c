"""What the tape and dust repairs are built from."""
