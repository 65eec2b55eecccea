"""Imports a listed model file again, and holds the schema to it on made-up rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from shlex import quote

import numpy as np
from msgspec import structs

from dotscore_cli.commands.check.sources.listing import Listed, Listing, Rival, UnreadableError
from dotscore_cli.commands.check.sources.specs import TABLE_ENDINGS, SourceSpec
from dotscore_cli.commands.import_.importers import Imported, ImportRequest
from dotscore_cli.commands.import_.job import import_model
from dotscore_cli.commands.import_.retraining import changed_threshold, made_up_rows
from dotscore_cli.core.decision import ROUNDING
from dotscore_cli.core.model import Model
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.load.source import ReadOptions, Source
from dotscore_cli.scan.plan import assess_typed
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.expression import Items, Name, Pairs, walk, written
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.names import Names
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import apart, listed

SINGLE_PRECISION = 1e-6  # of the size of a score's terms: one model saved in two formats is still one model


class ListedModel:
    def __init__(self, spec: SourceSpec, loaded: SchemaFile, trust: bool) -> None:
        self._file, self._loaded = spec.file, loaded
        imported = _imported(spec, loaded.schema, trust)
        self._theirs = imported.schema
        self.listing = Listing(None, tuple(Listed(name, None) for name in self._theirs.names), ordered=imported.ordered)

    def findings(self) -> Iterator[tuple[Finding, Rival | None]]:
        """For a model whose inputs are the schema's."""
        ours, theirs, path = self._loaded.schema, self._theirs, self._loaded.path
        advice = (f"If the model is the right one, run: dotscore import {quote(self._file)} --update {quote(path)}",)
        order = tuple(Names(ours.names).find(name)[0] for name in theirs.names)
        if ours.classes != theirs.classes:
            was, now = (listed(schema.classes) or "one score" for schema in (ours, theirs))
            yield Finding("model-stale", self._file, None, (), f"the model gives {now}, and {path} {was}", advice), None
        elif difference := _difference(ours, theirs, order):
            deciding = structs.replace(theirs, link=ours.link, decision=ours.decision)
            finding = Finding("model-stale", self._file, None, (), f"the model scores otherwise than {path}", advice)
            yield replace(finding, advice=(difference, *advice)), Rival("With this model", order, deciding)
        elif change := changed_threshold(ours, theirs):
            yield Finding("threshold-changed", self._file, None, (), change, advice, severity="warning"), None


def _imported(spec: SourceSpec, schema: Schema, trust: bool) -> Imported:
    """The schema gives what a file may lack: its inputs' names, its link, and the meaning of its offset."""
    request = ImportRequest(Source(spec.file, ReadOptions()), assumed_names=tuple(schema.names))
    if spec.ending in TABLE_ENDINGS:
        request = replace(request, as_written=True, link=schema.link if isinstance(schema.link, str) else "identity")
    elif spec.ending not in ("onnx", "pmml", "xml"):
        request = replace(request, trust=trust)
    offsets = _offsets(schema)
    try:
        imported = import_model(request)
        lacking = tuple(offset for offset in offsets if offset not in _offsets(imported.schema))
        return import_model(replace(request, offsets=lacking)) if lacking and request.as_written else imported
    except (DotscoreError, DriftError) as error:
        offsets += [written(Name(feature.name)) for feature in schema.features if feature.weight == 1]
        with suppress(DotscoreError, DriftError):
            if offsets and not request.as_written:  # statsmodels, which proves them on its training rows
                return import_model(replace(request, offsets=tuple(offsets)))
        hint = " A file of rows belongs under data." * request.as_written
        reason = error.args[0] if isinstance(error, DotscoreError) else str(error)
        raise UnreadableError(None, "the model cannot be read", reason + hint) from error


def _offsets(schema: Schema) -> list[str]:
    """The terms of weight 1, apart from splines and lookups, which hold weights of their own."""
    trees = (parse(term.value) for term in schema.terms if term.weight == 1)
    return [written(tree) for tree in trees if not any(isinstance(node, Items | Pairs) for node in walk(tree))]


def _difference(ours: Schema, theirs: Schema, order: tuple[int, ...]) -> str | None:
    """Ranges are the owner's, and so are the rules for cells that the model refuses."""
    names = dict(zip(theirs.names, (ours.names[index] for index in order), strict=True))
    rows = made_up_rows(ours) + [{names[name]: cell for name, cell in row.items()} for row in made_up_rows(theirs)]
    unbounded = tuple(structs.replace(feature, min=None, max=None, whole=False) for feature in ours.features)
    our = assess_typed(Model(structs.replace(ours, features=unbounded)), rows)
    their = assess_typed(Model(theirs), [{name: row[own] for name, own in names.items()} for row in rows])

    def on(row: int, what: str) -> str:
        cells = listed([f"{name}={'' if cell is None else cell}" for name, cell in rows[row].items()])
        return f"On the made-up row {cells}, {what}."

    for fault in our.faults:
        for row in fault.rows[~their.bad[fault.rows]][:1]:
            return on(row, f"only the model has a score: {fault.words(row)[0]}")
    a, b = our.rows.scored, their.rows.scored
    compared = [("score", a.scores, b.scores, np.maximum(a.slack, b.slack) * (SINGLE_PRECISION / ROUNDING))]
    if a.linked is not None and b.linked is not None and ours.link != theirs.link:
        compared.append((str(theirs.link_column), a.linked, b.linked, 100 * SINGLE_PRECISION * np.abs(b.linked)))
    for what, mine, other, allowed in compared:
        with np.errstate(all="ignore"):
            differs = ~(np.abs(mine - other) <= allowed) & ~their.bad[:, None]
        for row, output in np.argwhere(differs)[:1]:
            return on(row, "its {} is {} and not {}".format(what, *apart(other[row, output], mine[row, output])))
    return None
