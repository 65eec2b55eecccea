"""What every peer script is given: `python SCRIPT MODEL DATA OUTPUT`."""

import json
import sys
from pathlib import Path

MODEL, DATA, OUTPUT = sys.argv[1:]
_model = json.loads(Path(MODEL).read_text())
WEIGHTS = {feature["name"]: feature["weight"] for feature in _model["features"]}
BIAS = _model["bias"]
