"""What surrounds the picture: black bars, ragged edges, a tape's torn lines and a film's overscan."""
