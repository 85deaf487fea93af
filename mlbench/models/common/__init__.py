"""What the models share: validation, threads, preprocessing and stored state."""
