"""pandera on pandas, with dotscore's rules: these columns in this order, each a number within its range."""

import pandas as pd
import pandera.pandas as pa
from linear_model import DATA, WEIGHTS

columns = {"id": pa.Column(str), **{name: pa.Column(float, pa.Check.in_range(-1000, 1000)) for name in WEIGHTS}}
pa.DataFrameSchema(columns, strict=True, ordered=True).validate(pd.read_csv(DATA), lazy=True)
