"""Extra measurements of a fitted model, named in its YAML and taken outside the timers."""
