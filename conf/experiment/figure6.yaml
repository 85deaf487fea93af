# Figure 6 of Watts (2025): its models on MNIST
#
# `published` holds the figures in the text of Lloyd Watts, "Comparative Study of Machine Learning Methods on
# Circle-In-Square and MNIST Tasks" (2025). Its times are from 64 cores.
set: dataset=mnist
cases:
  - set: model=artmap_euclidean model.rho=0.905
    published: &artmap {accuracy: 0.966, categories: 19683, parameters: 15400000, train_seconds: 19, epochs: 1}
  # The study says 0.905, but its number of categories is what 0.875 gives.
  - set: model=artmap_euclidean model.rho=0.875
    published: *artmap
  - set: model=nn_manhattan
    published: {accuracy: 0.963, parameters: 47040000, train_seconds: 0}
  - set: model=nn_euclidean
    published: {accuracy: 0.969, parameters: 47040000, train_seconds: 0}
  - set: model=bayes
    published: {accuracy: 0.947, parameters: 615400, train_seconds: 0.5, epochs: 1}
  - set: model=svm
    published: {accuracy: 0.9836}
  - set: model=mlp
    published: {parameters: 813056}
  - set: model=cnn
    published: {accuracy: 0.992, parameters: 1187168, train_seconds: 264, epochs: 14}
  # The study gives its training time as 11.1 minutes, and once as 11.4.
  - set: model=cnn_dan
    published: {accuracy: 0.992, parameters: 20400000, train_seconds: 666, epochs: 139}
