"""The plain data that passes between the packages. Importing it loads no numerical library."""

from mlbench.schema.case import Case, Categories, Component, Hardware, ModelMeta, Payload, Scaling
from mlbench.schema.dataset import Dataset
from mlbench.schema.errors import Unsupported, UserError
from mlbench.schema.explanation import Explanation, Reference, Split
from mlbench.schema.record import SCHEMA_VERSION, Predictions, Result, Status

__all__ = [
    "SCHEMA_VERSION",
    "Case",
    "Categories",
    "Component",
    "Dataset",
    "Explanation",
    "Hardware",
    "ModelMeta",
    "Payload",
    "Predictions",
    "Reference",
    "Result",
    "Scaling",
    "Split",
    "Status",
    "Unsupported",
    "UserError",
]
