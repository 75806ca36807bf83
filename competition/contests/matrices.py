"""Building a contest's feature matrices, and saving them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from scipy import sparse
from sklearn.base import TransformerMixin

from competition.contests import report_method
from competition.core.dataset import Dataset
from competition.core.outputs import check_output, write_output

# By name: an unfitted scikit-learn transformer, and its input from the given rows.
FeatureSets = dict[str, tuple[TransformerMixin, pl.Series]]


@dataclass(frozen=True)
class FeatureMatrices:
    name: str
    columns: list[str]
    train: sparse.csr_array
    test: sparse.csr_array | None


def build(data: Dataset) -> list[FeatureMatrices]:
    """Each of the task's feature sets, fitted on the training rows without their labels."""
    feature_sets, built = report_method(data.contest, "feature_sets"), []
    tests = {} if data.test is None else feature_sets(data.contest, data.test)
    for name, (transformer, train) in feature_sets(data.contest, data.train).items():
        fitted = sparse.csr_array(transformer.fit_transform(train))
        applied = sparse.csr_array(transformer.transform(tests[name][1])) if tests else None
        columns = [str(column) for column in transformer.get_feature_names_out()]
        built.append(FeatureMatrices(name, columns, fitted, applied))
    return built


def save(
    built: list[FeatureMatrices], folder: Path, data: Dataset, force: bool = False
) -> list[Path]:
    """Write NAME-train.npz, NAME-test.npz and NAME-columns.json for each set."""
    files: dict[Path, bytes] = {}
    for one in built:
        stem = f"{'demo-' if data.demo else ''}{one.name}"
        for part, matrix in (("train", one.train), ("test", one.test)):
            if matrix is not None:
                packed = io.BytesIO()
                sparse.save_npz(packed, matrix)
                files[folder / f"{stem}-{part}.npz"] = packed.getvalue()
        files[folder / f"{stem}-columns.json"] = json.dumps(one.columns).encode()
    for path in files:
        check_output(path, "feature file", data.files, force)
    for path, content in files.items():
        write_output(path, content, "feature file", data.files, force)
    return list(files)
