"""Turns a PMML document's one model into a schema."""

from xml.etree.ElementTree import Element

from msgspec import structs

from dotscore_cli.convert.pmml.derived import Inputs
from dotscore_cli.convert.pmml.document import choice, inexpressible, parts, require_known
from dotscore_cli.convert.pmml.fields import Fields
from dotscore_cli.convert.pmml.general import general_schema
from dotscore_cli.convert.pmml.regression import regression_schema
from dotscore_cli.convert.pmml.scorecard import scorecard_schema
from dotscore_cli.convert.pmml.targets import with_targets
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import counted, listed

MODELS = {"RegressionModel": regression_schema, "GeneralRegressionModel": general_schema, "Scorecard": scorecard_schema}


def pmml_schema(root: Element) -> tuple[Schema, list[str]]:
    """The schema, with no name, and notes on where it differs from the model."""
    model = _model(root)
    for element in (*root.findall("DataDictionary"), model):
        require_known(element)
    choice(model, "isScorable", "true", "1", default="true")
    fields = Fields(root, model)
    schema = with_targets(MODELS[model.tag](model, Inputs(fields)), model)
    if not schema.features:
        raise DotscoreError("the model uses no field, and a schema needs a feature.")
    others = tuple(name for name in fields.declared if name not in fields.used)
    return structs.replace(schema, ignore=others), _notes(schema, model, fields)


def _model(root: Element) -> Element:
    models = [element for element in parts(root) if element.tag != "DataDictionary"]
    for model in models:
        if model.tag not in MODELS:
            raise inexpressible(f"a {model.tag}. The models that import are {listed(list(MODELS))}")
    if len(models) != 1:
        raise DotscoreError(f"the file holds {counted(len(models), 'model')}. Give a file with one.")
    return models[0]


def _notes(schema: Schema, model: Element, fields: Fields) -> list[str]:
    notes = []
    if schema.link == "sigmoid" and schema.decision is not None:
        notes.append("The probability is that of the class under then.")
    numbers = [fields.used[feature.name] for feature in schema.features if feature.is_numeric]
    if integers := [field.name for field in numbers if field.type == "integer"]:
        notes.append(f"The model takes only whole numbers for {listed(integers)}, and a schema does not check that.")
    if any(field.type == "float" for field in numbers) or model.get("x-mathContext") == "float":
        notes.append("The model rounds to single precision and a schema does not, so they agree to about 7 digits.")
    return notes
