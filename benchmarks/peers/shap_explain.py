"""pandas with SHAP. Against a background of zeros, its values are the contributions."""

import numpy as np
import pandas as pd
import shap
from linear_model import OUTPUT, WEIGHTS
from sklearn_score import frame, model, outcome, x

explainer = shap.LinearExplainer(model, np.zeros((1, len(WEIGHTS))))
values = pd.DataFrame(explainer.shap_values(x), columns=[f"contribution_{name}" for name in WEIGHTS])
result = pd.concat([frame[["id"]], values], axis=1).assign(bias=explainer.expected_value, **outcome())
result.to_csv(OUTPUT, index=False)
