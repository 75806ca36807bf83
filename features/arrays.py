"""The one name for a NumPy array of any type."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Splits = list[tuple[Array, Array]]  # the positions of the training and the validation rows
