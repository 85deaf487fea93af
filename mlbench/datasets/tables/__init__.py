"""Users' files -> named columns -> numbers, categories and labels."""
