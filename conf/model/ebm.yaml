_target_: interpret.glassbox.ExplainableBoostingClassifier
interactions: 3x
outer_bags: 14
max_rounds: 50000
meta:
  about: Explainable boosting machine, a sum of curves (InterpretML; extra [tabular])
  online: false
  explainable: true
  scaling: none
  categories: native
  beyond_studies: true
  grid:
    interactions: [0, 3x]
