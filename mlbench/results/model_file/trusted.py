"""scikit-learn's estimators, stored by skops.

skops itself trusts scikit-learn's public estimators and NumPy's and SciPy's data types. ``TRUSTED`` adds what
those estimators hold. Nothing in it runs text as code, or opens a file.
"""

import io
import zipfile
from typing import Any

_DISTANCES = (
    "BrayCurtis Canberra Chebyshev Dice Euclidean Hamming Haversine Jaccard Mahalanobis Manhattan Minkowski "
    "RogersTanimoto RussellRao SEuclidean SokalMichener SokalSneath"
)
_BY_MODULE = {
    "builtins": "object",
    "functools": "partial",
    "numpy": "dtype floating integer number",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "make_column_selector _RemainderColsList",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif",
    "sklearn.metrics._dist_metrics": " ".join(f"{name}Distance64" for name in _DISTANCES.split()),
    "sklearn.model_selection._split": "KFold RepeatedStratifiedKFold ShuffleSplit StratifiedKFold "
    "StratifiedShuffleSplit TimeSeriesSplit",
    "sklearn.multiclass": "_ConstantPredictor",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils.validation": "check_array",
}
TRUSTED = [f"{module}.{name}" for module, names in _BY_MODULE.items() for name in names.split()]


def dumps(value: Any) -> bytes:
    import skops.io

    return skops.io.dumps(value)


def loads(data: bytes) -> Any:
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_sizes(archive, len(data))
    try:
        return skops.io.loads(data, trusted=TRUSTED)
    except UntrustedTypesFoundException:
        names = [name for name in skops.io.get_untrusted_types(data=data) if name not in TRUSTED]
        raise ValueError(
            f"{', '.join(names)} cannot be loaded without running code that the file names "
            "(docs/saved-models.md lists what can)"
        ) from None


def check_sizes(archive: zipfile.ZipFile, size: int) -> None:
    """Refuse a zip that would unpack to more than its ``size``."""
    if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
        raise ValueError("its members are compressed")
    if sum(member.file_size for member in archive.infolist()) > size:
        raise ValueError("its members claim more bytes than it has")
