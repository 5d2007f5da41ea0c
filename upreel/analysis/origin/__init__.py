"""What the footage is: the media that each shot has been through, and whether it is drawn."""
