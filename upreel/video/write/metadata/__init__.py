"""What an output says about itself: tags, chapters and timecode."""
