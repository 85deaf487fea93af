# Figure 2 of Watts (2025): its models on Circle-in-Square, over five seeds
#
# `published` holds the figures in the text of Lloyd Watts, "Comparative Study of Machine Learning Methods on
# Circle-In-Square and MNIST Tasks" (2025). They are from one draw of the points, and draws differ.
set: dataset=circle_in_square seed=0,1,2,3,4
cases:
  - set: model=artmap model.rho=0.95
    published: {accuracy: 0.9740, categories: 250}
  - set: model=artmap model.rho=1.0
    published: {accuracy: 0.9733, categories: 1000}
  - set: model=nn_manhattan
  - set: model=nn_euclidean
    published: {accuracy: 0.9740}
  - set: model=bayes
    published: {accuracy: 0.9494}
  - set: model=svm
    published: {accuracy: 0.9900}
  - set: model=mlp
    published: {accuracy: 0.9863}
