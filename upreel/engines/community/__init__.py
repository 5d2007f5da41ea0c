"""Community checkpoints: any picture-to-picture network that spandrel recognises."""
