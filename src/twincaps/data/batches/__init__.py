"""What a training step sees: couples, and their augmentation."""
