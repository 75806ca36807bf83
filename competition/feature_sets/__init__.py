"""The features that `podium features` builds. A task's module has a `feature_sets` function."""

from typing import Any

# By name: an unfitted scikit-learn transformer, its training input, and its test input or None.
FeatureSets = dict[str, tuple[Any, Any, Any]]
