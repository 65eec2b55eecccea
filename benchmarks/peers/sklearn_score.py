"""pandas with scikit-learn, as most people score a file today."""

import numpy as np
import pandas as pd
from linear_model import BIAS, DATA, OUTPUT, WEIGHTS
from sklearn.linear_model import LogisticRegression

frame = pd.read_csv(DATA)
x = frame[list(WEIGHTS)].to_numpy()
model = LogisticRegression()
model.coef_, model.intercept_ = np.array([list(WEIGHTS.values())]), np.array([BIAS])
model.classes_ = np.array(["review", "accept"])


def outcome():
    return {
        "score": model.decision_function(x),
        "probability": model.predict_proba(x)[:, 1],
        "decision": model.predict(x),
    }


if __name__ == "__main__":
    frame[["id"]].assign(**outcome()).to_csv(OUTPUT, index=False)
