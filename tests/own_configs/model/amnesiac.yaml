_target_: toy_models.Amnesiac
meta:
  scaling: none
