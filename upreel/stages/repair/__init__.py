"""The stages that mend a source's faults before the model, at the source's size."""
