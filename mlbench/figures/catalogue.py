"""The figures that ``mlbench plot`` can draw. Importing this loads no drawing library."""

from dataclasses import dataclass
from pathlib import Path

from mlbench.schema import UserError

STILLS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Entry:
    """A figure, drawn by ``draw(source)`` in the module of ``plots`` that has its name."""

    about: str
    animated: bool = False
    centred: bool = False


FIGURES = {
    "datasets": Entry("The training data: the circle's points, and eight digits per class"),
    "boundaries": Entry("Each model's decision regions on two features, and what it stores"),
    "relu": Entry("The bent line, bent planes, and a four-neuron network's planes with their sum"),
    "creases": Entry("Every hidden neuron's crease line, and the surfaces that they add up to"),
    "prototypes": Entry("Bayes means and covariances; five ARTMAP categories or prototypes per class"),
    "covariances": Entry("Each class's covariance as a grid of maps, one per pixel"),
    "attributions": Entry("Test images beside the training images that the model retrieves"),
    "embedding": Entry("t-SNE in two and three dimensions"),
    "hypersphere": Entry("Each class in turn at the centre, as regions and as samples", animated=True),
    "constrained_mds": Entry("Samples pulled by springs, each within its class's region", centred=True),
    "learning_curves": Entry("Loss and accuracy by epoch"),
    "centroids": Entry("Labelled k-means centroids for K = 10 and 50"),
    "trees": Entry("Two trees grown on the same rows, and a point on which they disagree"),
    "table": Entry("The comparison table as a picture"),
    "vigilance": Entry("ARTMAP's accuracy, categories and time against ρ"),
    "pareto": Entry("The metric against time and size, with the front marked"),
    "roc": Entry("ROC curves"),
    "precision_recall": Entry("Precision against recall"),
    "calibration": Entry("How often each probability comes true"),
    "critical_difference": Entry("Mean ranks over many data sets, and which of them differ"),
    "confusion": Entry("Confusion matrices"),
    "class_incremental": Entry("Accuracy as classes arrive one after another, and forgetting"),
    "few_shot": Entry("Accuracy against training rows per class"),
    "stream": Entry("Accuracy and size as a stream goes by, with the baselines"),
}


def picture_format(path: Path, allowed: tuple[str, ...]) -> str:
    """The format that the file's ending names."""
    if (kind := path.suffix.lower().removeprefix(".")) not in allowed:
        raise UserError(f"{path} must end in {' or '.join(f'.{kind}' for kind in allowed)}")
    return kind
