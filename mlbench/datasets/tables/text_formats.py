"""Reads the text formats of machine learning: ARFF with KEEL's dialect of it, and LIBSVM."""

import io
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from mlbench.cells.table import Options, Table, column_names
from mlbench.datasets.files import check_size
from mlbench.schema import UserError

ARFF = re.compile(rb"(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
LIBSVM = re.compile(
    rb"(#[^\n]*+\n)*+([-+]?[0-9.]+\s++)+(qid:[0-9]+ )?[0-9]+:[-+.0-9eE]+(\s+[0-9]+:|\s*[\n#])"
)
KEEL_RANGE = re.compile(r"(?im)^(\s*@attribute\s.*?\b(?:real|integer))\s*\[.*\][ \t]*$")
KEEL_BRACE = re.compile(r"(?im)^(\s*@attribute\s+[^\s{]+)\{")
KEEL_ROLES = re.compile(r"(?im)^\s*@(inputs?|outputs?)\s+(.*?)\s*$")


def read_arff(path: Path, data: bytes) -> Table:
    import arff

    text = "\n".join(data.decode("utf-8-sig").splitlines())
    outputs = [names for role, names in KEEL_ROLES.findall(text) if role.lower().startswith("output")]
    text = KEEL_ROLES.sub("", KEEL_BRACE.sub(r"\1 {", KEEL_RANGE.sub(r"\1", text))).replace("<null>", "?")
    text = re.sub(
        r"(?im)^(\s*@attribute\s.*?\s)date\b(\s+['\"y].*)?$", r"\1string", text
    )  # which liac-arff lacks
    text = re.sub(
        r"(?im)^(\s*@attribute\s.*?\s)integer\s*$", r"\1real", text
    )  # or it would cut off fractions
    try:
        content = arff.loads(text)
    except (arff.ArffException, IndexError, OverflowError) as error:
        raise UserError(f"{path.name} cannot be read as ARFF: {_reason(error)}") from None
    kinds = [kind for _, kind in content["attributes"]]
    names = column_names([name for name, _ in content["attributes"]], len(kinds))
    check_size(path, len(content["data"]), len(names))
    columns = {
        name: pa.chunked_array(
            [[row[i] for row in content["data"]]],
            pa.float64() if kind in ("NUMERIC", "REAL") else pa.string(),
        )
        for i, (name, kind) in enumerate(zip(names, kinds, strict=True))
    }
    nominal = [name for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)]
    return Table(path, columns, categorical=nominal, target=next((n for n in outputs if n in names), None))


def _reason(error: Exception) -> str:
    try:
        return str(error)
    except (TypeError, ValueError):  # liac-arff formats the bad line into its message, a % in it included
        return f"line {getattr(error, 'line', '?')} is malformed"


def read_libsvm(path: Path, data: bytes, options: Options) -> Table:
    """Columns are named by their index. Zeros are left out, so expected columns may be absent."""
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(b"\n".join(data.splitlines())), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise UserError(f"{path.name} cannot be read as LIBSVM: {error}") from None
    check_size(path, *X.shape)
    dense = X.toarray(order="F").T
    columns = {"label": y} | {f"x{i}": values for i, values in enumerate(dense) if i or values.any()}
    absent = [name for name in options.expected if re.fullmatch("x[0-9]+", name) and name not in columns]
    columns |= dict.fromkeys(absent, np.zeros(len(y)))
    return Table(path, {name: pa.chunked_array([values]) for name, values in columns.items()}, target="label")
