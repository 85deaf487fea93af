# Past the studies: the newer ARTMAPs and cnn_fast beside the quick models, with the Pareto chart
set: dataset=mnist
cases:
  - set: model=artmap,artmap_euclidean,nn_manhattan,nn_euclidean,bayes,svm,mlp
  - set: model=artmap_gradient,artmap_gradient_voting,cnn_fast
  - set: model=artmap_prototypes,artmap_kernel,nn_euclidean,svm features=gradient
  - set: model=cnn_dan model.backbone=cnn_fast
figures: [pareto]
