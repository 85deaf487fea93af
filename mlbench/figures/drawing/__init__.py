"""The parts that figures are built from."""
