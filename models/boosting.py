"""LightGBM, loaded with a clear message and set to repeat itself."""

from typing import Any

from models.base import Context
from models.errors import InputError


def lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise InputError(
            "This model needs LightGBM, which cannot load. It needs the OpenMP library: on macOS "
            "run `brew install libomp`, and on Debian or Ubuntu `apt install libgomp1`. "
            f"Or choose a model without trees from `podium models`. ({error})"
        ) from error
    return lightgbm


def deterministic_params(context: Context) -> dict[str, Any]:
    """Parameters for quiet training that gives the same trees with any number of threads."""
    return {
        "deterministic": True,
        "force_col_wise": True,
        "seed": context.seed,
        "num_threads": context.threads,
        "verbosity": -1,
    }
