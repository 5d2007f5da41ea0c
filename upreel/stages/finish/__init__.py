"""The stages that finish frames after the model, at the output's size."""
