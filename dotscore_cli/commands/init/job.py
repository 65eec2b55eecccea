"""Drafts a schema from a data file's header and values."""

import math
from dataclasses import dataclass

from msgspec import structs

from dotscore_cli.commands.init import scaling
from dotscore_cli.commands.init.other_columns import name_of, questions, set_aside, with_other_columns
from dotscore_cli.commands.init.read_table import read_table
from dotscore_cli.convert.tables.assumed import assumed
from dotscore_cli.convert.tables.coefficient_layout import single_terms
from dotscore_cli.convert.tables.coefficients import equation_of
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.source import Source
from dotscore_cli.scan.spreads import spreads_of
from dotscore_cli.schema.contract import contract_of
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.survey import Survey, SurveyedColumn
from dotscore_cli.schema.types import MAX_FEATURES, Feature, Schema
from dotscore_cli.schema.wording import listed, quoted

UNKNOWN = math.nan
IGNORED = {
    "date": "they hold dates",
    "text": "they hold free or mostly unique text",
    "id": "they look like ids",
    "empty": "they are empty",
}


@dataclass(frozen=True)
class Draft:
    schema: Schema
    notes: list[str]  # to head the file
    warnings: list[str]
    remarks: list[str]


def draft_schema(
    source: Dataset, data: Survey, weights: Source | None, id_column: str | None, ignore: tuple[str, ...], scale: bool
) -> Draft:
    """With no `weights`, each is NaN, so the draft does not load until its owner has passed every feature."""
    aside, name, by_hand = set_aside(data, id_column, ignore), name_of(source.inputs[0]), False
    if weights is None:
        schema = Schema(1, name, tuple(_unweighted(data, aside)))
        notes, warnings = ["Replace each null with a weight, and move any column that is no feature to ignore."], []
    else:
        table = read_table(weights)
        terms = single_terms(table)
        equation = equation_of(table, terms, data)
        usual = assumed(table, equation)
        schema, notes, warnings = equation.schema(name, usual.codings, None), usual.notes, usual.warnings
        features = sorted(schema.features, key=lambda feature: data.header.position(feature.name, "--weights"))
        schema, by_hand = structs.replace(schema, features=tuple(features)), scaling.is_hand_picked(table, terms.terms)
    schema = _with_id(schema, data, id_column, ignore)
    unasked = {*schema.ignore, schema.id} - aside - {""}
    left_out = [column for column in data.columns if column.name in unasked]
    if weights is None:
        notes += _why_ignored([column for column in left_out if not column.doubt and column.name != schema.id])
        notes += questions([column for column in data.columns if column.name not in aside])
    elif unweighted := [column.name for column in left_out if column.is_feature]:
        warnings.append(f"{weights.name} has no weight for {listed(unweighted)}, so they do not count.")
    warnings += _doubts(schema, data)
    if not scale:
        if by_hand and not schema.terms:
            warnings += scaling.swamping(schema, spreads_of(contract_of(schema), source))
        return Draft(schema, notes, warnings, [])
    if schema.terms:
        raise DotscoreError(f"--scale is for plain columns, and {quoted(schema.terms[0].value)} is a term. Keep one.")
    if weights is not None and not by_hand:
        warnings.append("these weights look fitted. If so, they allow for the units already: leave out --scale.")
    spreads = spreads_of(contract_of(schema), source)
    schema = scaling.scaled(schema, spreads)
    notes.append("Each center is the column's mean, and each scale its standard deviation.")
    remarks = [] if weights is None else scaling.outcome(schema, spreads)
    return Draft(schema, notes, warnings + scaling.unscaled(schema, spreads), remarks)


def _with_id(schema: Schema, data: Survey, id_column: str | None, ignore: tuple[str, ...]) -> Schema:
    """Where no column looks like an id, the first that has another name in every row will do."""
    whole = with_other_columns(schema, data, id_column, ignore)
    spare = set(whole.ignore) - set_aside(data, None, ignore) - {""}
    names = next((column.name for column in data.columns if column.names_rows and column.name in spare), None)
    return with_other_columns(schema, data, names, ignore) if whole.id is None and names else whole


def _unweighted(data: Survey, aside: set[str]) -> list[Feature]:
    # A header alone says nothing of the values, and most features are numbers.
    columns = [
        c
        for c in data.columns
        if c.name and c.name not in aside and (c.is_feature or (not data.rows and c.kind == "empty"))
    ]
    if not columns:
        raise DotscoreError(
            f"no column of {data.header.file} is left that holds numbers or categories. Check its separator and header."
        )
    if len(columns) > MAX_FEATURES:
        raise DotscoreError(f"{data.header.file} has {len(columns):,} features, and the limit is {MAX_FEATURES:,}.")
    return [_feature(column.with_na_words()) for column in columns]


def _feature(column: SurveyedColumn) -> Feature:
    missing = UNKNOWN if column.has_empty else None
    if column.kind == "category":
        return Feature(column.name, categories=dict.fromkeys(column.levels or (), UNKNOWN), missing=missing)
    return Feature(column.name, weight=UNKNOWN, missing=missing)


def _why_ignored(columns: list[SurveyedColumn]) -> list[str]:
    groups = {why: [column.name for column in columns if column.kind == kind] for kind, why in IGNORED.items()}
    return [f"Ignored, as {why}: {listed(names)}." for why, names in groups.items() if names]


def _doubts(schema: Schema, data: Survey) -> list[str]:
    """What scoring this file will stop at."""
    doubts, gaps = [], []
    for feature in schema.features:
        column = data.column(feature.name, "DATA")
        if feature.is_numeric and column.odd is not None:
            doubts.append(
                f"{column.name} is taken for numbers, but holds {quoted(column.odd)}. dotscore check will say why."
            )
        are_keys = bool(column.gaps) and set(column.gaps) <= set(feature.categories or ())
        if column.has_empty and not (feature.allows_empty or are_keys):
            gaps.append(column.name)
    if gaps:
        doubts.append(f"there are empty cells in {listed(gaps)}. Give each a fill (a value) or missing (a weight).")
    return doubts
