# A toy that declares no traits
_target_: toy_models.Toy
shift: 0.0
act: null
marks: null
meta:
  grid:
    shift: [5.0, 0.0, -5.0]
