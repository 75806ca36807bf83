"""The script that a competitor would write first: python baseline.py DATA OUT."""

import sys

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

data, out = sys.argv[1:]
train = pd.read_csv(f"{data}/train.csv", dtype=str, keep_default_na=False)
test = pd.read_csv(f"{data}/test.csv", dtype=str, keep_default_na=False)
letters = CountVectorizer(analyzer="char")
model = OneVsRestClassifier(LogisticRegression(solver="liblinear"))
model.fit(letters.fit_transform(train["query"]), train["sku"])
best = np.argsort(-model.decision_function(letters.transform(test["query"])), axis=1)[:, :5]
pd.DataFrame({"sku": [" ".join(row) for row in model.classes_[best]]}).to_csv(out, index=False)
