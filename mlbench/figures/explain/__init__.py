"""Explains one answer or a whole model, as text and as a picture."""
