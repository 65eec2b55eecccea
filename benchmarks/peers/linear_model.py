"""What every peer script is given: `python SCRIPT MODEL DATA OUTPUT [OPTION ...]`.

The options are semicolons, rejects, multiline, nested, and dt for a partition column to keep.
"""

import json
import sys
from pathlib import Path

MODEL, DATA, OUTPUT, *OPTIONS = sys.argv[1:]
SCHEMA = json.loads(Path(MODEL).read_text())
FEATURES = SCHEMA["features"]
WEIGHTS = {feature["name"]: feature.get("weight") for feature in FEATURES}
BIAS = SCHEMA.get("bias", 0.0)
