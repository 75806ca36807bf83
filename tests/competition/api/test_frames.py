import numpy as np
import pandas as pd

from competition import from_frames, predict


def test_predictions_keep_the_index_of_a_pandas_test_frame():
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200)}).eval("y = 3 * x")
    test = rows[150:].sort_values("x")
    predicted = predict(from_frames(rows[:150], test[["x"]], target="y"), "linear")
    assert predicted.index.equals(test.index)
    assert (predicted["y"] - rows["y"][150:]).abs().max() < 0.5
