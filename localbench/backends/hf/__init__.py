"""The transformers engine. `engine` runs in the parent; the rest, in the model's process."""
