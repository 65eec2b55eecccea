"""Least squares with pandas and scikit-learn, with a held-out measure."""

import pandas as pd
import skops.io
from linear_model import DATA, OUTPUT, WEIGHTS
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

rows = pd.read_csv(DATA)
x, y = rows[list(WEIGHTS)], rows["score"]
print(cross_val_score(LinearRegression(), x, y, cv=5).mean())
skops.io.dump(LinearRegression().fit(x, y), OUTPUT)
