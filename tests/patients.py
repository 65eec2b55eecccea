"""Real data with categories and gaps: scikit-learn's diabetes study, with some columns coarsened and cells emptied."""

import numpy as np
import pandas as pd
from in_process import records, saved
from sklearn.datasets import load_diabetes
from threadpoolctl import threadpool_limits

# Tests run side by side, where a solver's threads would spend their time waiting for each other.
threadpool_limits(1)

NUMBERS, TEXTS = ["age", "bmi", "bp"], ["sex", "sugar"]


def patients():
    data = load_diabetes(as_frame=True, scaled=False)
    raw, random = data.data, np.random.default_rng(0)
    sugar = pd.cut(raw.s6, [0, 68, 85, 100, 118, 999], labels=["rare", "low", "usual", "high", "scarce"])
    frame = pd.DataFrame(
        {
            "age": raw.age,
            "sex": raw.sex.map({1: "f", 2: "m"}),
            "bmi": raw.bmi.mask(random.random(len(raw)) < 0.1),
            "sugar": sugar.astype(object).mask(random.random(len(raw)) < 0.1),
            "bp": raw.bp,
            "ratio": raw.s4.round().astype(int),
        }
    )
    return frame, data.target


FRAME, PROGRESS = patients()
WORSE = PROGRESS.gt(140).map({True: "worse", False: "stable"})
GRADE = pd.qcut(PROGRESS, 3, labels=["mild", "fair", "severe"]).astype(str)


def scored(schema, frame):
    """What dotscore makes of these rows once they are saved as CSV."""
    with saved(frame.to_csv(index=False)) as source:
        return pd.DataFrame(records(schema, source))
