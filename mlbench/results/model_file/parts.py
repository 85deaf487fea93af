"""Our own classes that a model file may hold.

A file names a class by its key here, which never changes. The value says where in ``mlbench.models`` the class
is today; it is imported only when a file or a model needs it.
"""

PARTS = {
    "AttributionCNN": "cnn_dan:AttributionCNN",
    "Calibrated": "common.wrappers:Calibrated",
    "CNN": "cnn:CNN",
    "DecisionTree": "tree:DecisionTree",
    "FastCNN": "cnn_fast:FastCNN",
    "FuzzyART": "artmap.fuzzy_art:FuzzyART",
    "FuzzyARTMAP": "artmap:FuzzyARTMAP",
    "GaussianBayes": "bayes:GaussianBayes",
    "GradientFeatures": "gradients:GradientFeatures",
    "KernelARTMAP": "artmap.kernel:KernelARTMAP",
    "KernelSVM": "svm:KernelSVM",
    "KMeansClassifier": "kmeans:KMeansClassifier",
    "LabelCodes": "common.wrappers:LabelCodes",
    "MLP": "mlp:MLP",
    "NearestNeighbor": "neighbors:NearestNeighbor",
    "Preprocessor": "common.preprocessing:Preprocessor",
    "PretrainedFeatures": "pretrained:PretrainedFeatures",
    "PrototypeARTMAP": "artmap.prototypes:PrototypeARTMAP",
    "RandomForest": "forest:RandomForest",
    "SigmoidNetwork": "sigmoid:SigmoidNetwork",
    "StreamingARTMAP": "artmap.streaming:StreamingARTMAP",
    "VotingARTMAP": "artmap.voting:VotingARTMAP",
}
