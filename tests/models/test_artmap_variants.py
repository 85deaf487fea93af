import pytest
from sklearn.utils.estimator_checks import check_estimator

from mlbench import KernelARTMAP, PrototypeARTMAP

both = pytest.mark.parametrize("make", [KernelARTMAP, PrototypeARTMAP])


@both
def test_passes_scikit_learns_checks(make):
    check_estimator(make())
