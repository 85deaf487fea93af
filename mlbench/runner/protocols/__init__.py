"""How a model meets its training rows. A protocol is a callable from a Trial to an Outcome."""
