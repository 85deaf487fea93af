_target_: river.tree.HoeffdingTreeClassifier
grace_period: 200
meta:
  about: river's Hoeffding tree, for streams (extra [river])
  online: true
  explainable: false
  randomised: false
  scaling: none
  grid:
    grace_period: [50, 200]
