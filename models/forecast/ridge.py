"""Ridge regression that outliers, and the luck of one period, cannot sway."""

import numpy as np

from features.arrays import Array

HUBER = 1.5  # mean absolute residuals, beyond which a row counts less
MIN_Z = 2.0  # standard errors that a coefficient must be from 0


def robust_ridge(
    x: Array, y: Array, penalties: Array, weights: Array | None = None, periods: int = 0
) -> Array:
    """The coefficients, without the intercept. Generalised cross-validation picks the penalty.

    Args:
        x: Rows by features.
        y: A number for each row.
        penalties: For each row, on standardised features.
        weights: Of the rows.
        periods: If given, the rows are in time's order, and each coefficient is shrunk by how much
            it changes as each of so many periods is left out. Rows of one time share their luck,
            so the usual standard errors would be far too small.

    Example:
        >>> x = np.arange(50.0)[:, None]
        >>> robust_ridge(x, 2 * x[:, 0], np.array([1e-4])).round(2).tolist()
        [2.0]
    """
    given = np.ones(len(y)) if weights is None else weights / weights.mean()
    varies, x, y = np.ptp(x, axis=0) > 0, x - given @ x / len(y), y - given @ y / len(y)
    spread = np.where(varies, np.sqrt(given @ x**2 / len(y)) + 1e-150, np.inf)
    x /= spread
    penalties, weights = penalties[:, None] * len(y), given
    for _ in range(3):
        weighted = x * weights[:, None]
        gram, moments = weighted.T @ x, y @ weighted
        sizes, axes = np.linalg.eigh(gram)
        fits = (moments @ axes / (sizes + penalties)) @ axes.T
        residuals, freedom = y - fits @ x.T, len(y) - (sizes / (sizes + penalties)).sum(axis=1)
        best = np.argmin(residuals**2 @ weights / freedom**2)
        errors = abs(residuals[best]) + 1e-300
        weights = given * np.minimum(1, HUBER * (given @ errors) / len(y) / errors)
    coefficients = fits[best]
    if periods:
        gram, others = gram + penalties[best] * np.eye(len(gram)), []
        for rows in np.array_split(np.arange(len(y)), periods):
            own = weighted[rows].T
            others.append(np.linalg.solve(gram - own @ x[rows], moments - own @ y[rows]))
        noise = MIN_Z**2 * (periods - 1) * np.var(others, axis=0)
        coefficients *= 1 - noise / np.maximum(coefficients**2, noise + 1e-300)
    return np.asarray(coefficients / spread)
