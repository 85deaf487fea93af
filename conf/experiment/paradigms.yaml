# The ENEE436 study: a sigmoid network and k-means on MNIST, trees on Iris
#
# `published` holds the figures in the text of "ML Classification Study" (ENEE436 Project 2, University of
# Maryland, 2026).
cases:
  - set: model=sigmoid dataset=mnist train_accuracy=true
    published: {accuracy: 0.9217, train_accuracy: 0.9225, epochs: 20}
  - set: model=kmeans dataset=mnist model.n_clusters=10
    published: {accuracy: 0.5496}
  - set: model=kmeans dataset=mnist model.n_clusters=50
    published: {accuracy: 0.8002}
  # Its two trees differ on 1,076,158 of 2,560,000 grid points.
  - set: model=tree dataset=iris train_accuracy=true
    published: {train_accuracy: 1.0, disagreement: 0.4204}
  - set: model=forest dataset=iris train_accuracy=true
