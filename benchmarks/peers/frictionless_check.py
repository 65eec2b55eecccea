"""frictionless, with the same rules."""

import sys
from pathlib import Path

from frictionless import Resource, Schema, fields
from linear_model import DATA, WEIGHTS

rules = {"required": True, "minimum": -1000, "maximum": 1000}
columns = [fields.StringField(name="id"), *(fields.NumberField(name=name, constraints=rules) for name in WEIGHTS)]
report = Resource(Path(DATA).name, basepath=str(Path(DATA).parent), schema=Schema(fields=columns)).validate()
sys.exit(0 if report.valid else str(report.flatten(["message"])[:3]))
