"""The stages that follow the model, at the output's size."""
