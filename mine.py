from sklearn.base import BaseEstimator


class Mean(BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, rows, y):
        type(self).given = type(rows).__name__
        self.mean_ = y.mean()

    def predict(self, rows):
        return [self.mean_ + self.shift] * len(rows)


model = Mean(shift=500.0)
model.search_space = {"shift": (-1.0, 1.0)}
