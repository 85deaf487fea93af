"""Our own classes that a model file may hold.

A file names a class by its key here, which never changes. The value says where the class is today; it is
imported only when it is needed. Its state must be plain values, arrays or other parts, and if it has a
``check_state`` method, that is called after loading.
"""

PARTS = {
    "AttributionCNN": "mlbench.models.cnn_dan:AttributionCNN",
    "Calibrated": "mlbench.models.common.wrappers:Calibrated",
    "CatBoostAdapter": "mlbench.models.common.wrappers:CatBoostAdapter",
    "CNN": "mlbench.models.cnn:CNN",
    "DecisionTree": "mlbench.models.tree:DecisionTree",
    "FastCNN": "mlbench.models.cnn_fast:FastCNN",
    "FuzzyART": "mlbench.models.artmap.fuzzy_art:FuzzyART",
    "FuzzyARTMAP": "mlbench.models.artmap:FuzzyARTMAP",
    "GaussianBayes": "mlbench.models.bayes:GaussianBayes",
    "GradientFeatures": "mlbench.models.gradients:GradientFeatures",
    "KernelARTMAP": "mlbench.models.artmap.kernel:KernelARTMAP",
    "KernelSVM": "mlbench.models.svm:KernelSVM",
    "KMeansClassifier": "mlbench.models.kmeans:KMeansClassifier",
    "LabelCodes": "mlbench.models.common.wrappers:LabelCodes",
    "MLP": "mlbench.models.mlp:MLP",
    "NearestNeighbor": "mlbench.models.neighbors:NearestNeighbor",
    "PatchFeatures": "mlbench.models.patches:PatchFeatures",
    "PictureReader": "mlbench.models.common.pictures:PictureReader",
    "Preprocessor": "mlbench.models.common.preprocessing:Preprocessor",
    "PretrainedFeatures": "mlbench.models.pretrained:PretrainedFeatures",
    "PrototypeARTMAP": "mlbench.models.artmap.prototypes:PrototypeARTMAP",
    "RandomForest": "mlbench.models.forest:RandomForest",
    "SigmoidNetwork": "mlbench.models.sigmoid:SigmoidNetwork",
    "StreamingARTMAP": "mlbench.models.artmap.streaming:StreamingARTMAP",
    "VotingARTMAP": "mlbench.models.artmap.voting:VotingARTMAP",
    # What other libraries' estimators become when they are loaded.
    "LightGBMModel": "mlbench.results.model_file.libraries:LightGBMModel",
    "SavedBoosting": "mlbench.results.model_file.predictors:SavedBoosting",
    "SavedCalibration": "mlbench.results.model_file.predictors:SavedCalibration",
    "SavedCentroids": "mlbench.results.model_file.predictors:SavedCentroids",
    "SavedForest": "mlbench.results.model_file.predictors:SavedForest",
    "SavedSVM": "mlbench.results.model_file.predictors:SavedSVM",
    "SavedRegressionTree": "mlbench.results.model_file.predictors:SavedRegressionTree",
}
