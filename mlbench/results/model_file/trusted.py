"""scikit-learn's estimators, stored by skops.

skops itself trusts scikit-learn's public estimators and NumPy's and SciPy's data types. ``TRUSTED`` adds what
those estimators hold. Nothing in it runs text as code, or opens a file.
"""

import io
import sys
import zipfile
from functools import cache
from importlib import import_module
from typing import Any

_TORCH_SHIM = "sklearn.externals.array_api_compat.torch"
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


@cache
def _skops() -> Any:
    """``skops.io``. Its import walks through all of scikit-learn, where one package would load PyTorch."""
    hidden = sys.modules.setdefault(_TORCH_SHIM, None) is None  # type: ignore[arg-type]
    try:
        return import_module("skops.io")
    finally:
        if hidden:
            del sys.modules[_TORCH_SHIM]


def dumps(value: Any) -> bytes:
    return _skops().dumps(value)


def loads(data: bytes) -> Any:
    skops = _skops()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_sizes(archive, len(data))
    try:
        return skops.loads(data, trusted=TRUSTED)
    except skops.exceptions.UntrustedTypesFoundException:
        names = [name for name in skops.get_untrusted_types(data=data) if name not in TRUSTED]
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
