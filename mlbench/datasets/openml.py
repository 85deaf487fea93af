"""``dataset=openml``: a table from openml.org, through scikit-learn, which also keeps it on disk."""

import warnings
from dataclasses import replace
from http.client import HTTPException
from typing import Any

from mlbench.datasets.user import read_dataset
from mlbench.schema import Dataset, UserError


def openml(id: int, target: str | int | None = None, **options: Any) -> Dataset:
    """``target`` defaults to OpenML's own. ``options`` are those of ``dataset=file`` that name columns."""
    from sklearn.datasets import fetch_openml

    try:
        with warnings.catch_warnings(action="ignore"):  # one for each retry
            # Its pandas parser fails on categories that look like numbers.
            found = fetch_openml(data_id=id, n_retries=1, parser="liac-arff")
    except (OSError, HTTPException) as error:
        raise UserError(f"cannot download OpenML's data set {id}: {error}") from None
    except (ValueError, KeyError, EOFError) as error:
        raise UserError(f"OpenML's data set {id} cannot be read: {error}") from None
    if target is None and len(found.target_names) != 1:
        raise UserError(f"OpenML's data set {id} has no single target: name one in dataset.target")
    rows = (found.data, found.target) if found.frame is None else found.frame  # sparse data has no frame
    data = read_dataset(rows, found.target_names[0] if target is None else target, **options)
    title = f"Read OpenML's {found.details['name']} (id {id}):{data.notes[0].partition(':')[2]}"
    return replace(data, notes=(title, *data.notes[1:]))
