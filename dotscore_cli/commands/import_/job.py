"""Picks the importer for a model's file, and fits what it returns to the user's data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from dotscore_cli.commands.import_.formulas import import_rds, import_statsmodels
from dotscore_cli.commands.import_.importers import (
    Imported,
    ImportRequest,
    import_onnx,
    import_pmml,
    import_sklearn,
)
from dotscore_cli.commands.import_.tables.job import import_table
from dotscore_cli.commands.init.other_columns import with_other_columns
from dotscore_cli.convert.statsmodels.file import holds_statsmodels
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.survey import Survey
from dotscore_cli.schema.wording import listed, quoted, suggestion


@dataclass(frozen=True)
class Importer:
    run: Callable[[ImportRequest], Imported]
    title: str
    endings: tuple[str, ...]
    flags: tuple[str, ...]
    holds: Callable[[str], bool] = lambda path: True  # tells apart the files that share an ending


TABLE = Importer(
    import_table,
    "a table",
    (".csv", ".tsv", ".tab", ".txt", ".jsonl", ".parquet", ".xlsx", ".xlsm", ".xls", ".ods"),
    ("--link", "--points", "--offset", "--proof", "--as-written"),
)
IMPORTERS = (
    Importer(import_rds, "an R model", (".rds",), ("--trust",)),
    Importer(
        import_statsmodels,
        "a statsmodels result",
        (".joblib", ".pkl", ".pickle"),
        ("--trust", "--features", "--offset"),
        holds_statsmodels,
    ),
    Importer(
        import_sklearn, "a scikit-learn model", (".skops", ".joblib", ".pkl", ".pickle"), ("--trust", "--features")
    ),
    Importer(import_onnx, "an ONNX model", (".onnx",), ("--features",)),
    Importer(import_pmml, "a PMML model", (".pmml", ".xml"), ("--points",)),
    TABLE,
)


def import_model(request: ImportRequest) -> Imported:
    importer = _importer(request.path)
    given = {
        "--trust": request.trust,
        "--features": request.features,
        "--link": request.link,
        "--points": request.scale,
        "--offset": request.offsets,
        "--proof": request.proof,
        "--as-written": request.as_written,
    }
    for flag, value in given.items():
        if value and flag not in importer.flags:
            takers = listed([other.title for other in IMPORTERS if flag in other.flags], "or")
            raise DotscoreError(f"{flag} is for {takers}, and {request.model.name} is {importer.title}. Leave it out.")
    imported = importer.run(request)
    if request.data is not None:
        imported = _in_order(imported, request.data)
    ignore = (*request.ignore, *imported.targets)
    return replace(imported, schema=with_other_columns(imported.schema, request.data, request.id, ignore))


def _importer(path: str) -> Importer:
    endings = Path(path.lower()).suffixes
    for ending in reversed(endings):
        for importer in IMPORTERS:
            if ending in importer.endings and importer.holds(path):
                return importer
    if not endings:  # such as a pipe
        return TABLE
    known = listed([*dict.fromkeys(ending for importer in IMPORTERS for ending in importer.endings)], "or", most=20)
    raise DotscoreError(f"{path}: cannot tell what kind of model this is. Its name must end in {known}.")


def _in_order(imported: Imported, data: Survey) -> Imported:
    """The data gives the order only to a model that has none of its own."""
    schema, file = imported.schema, data.header.file
    places, names = {}, set(schema.names)
    for name in schema.names:
        if (column := data.find(name)) is None or (column.name != name and column.name in names):  # as N is not n
            advice = suggestion(name, data.names)
            raise DotscoreError(f"--data: the model needs a column {quoted(name)}, and {file} has none. {advice}")
        places[name] = data.header.lookup.exactly(column.name)[0]
    features = tuple(sorted(schema.features, key=lambda feature: places[feature.name]))
    if features == schema.features or not data.header.ordered:
        return imported
    if imported.ordered:
        own, found = next((own, found) for own, found in zip(schema.features, features, strict=True) if own != found)
        warning = (
            f"{file} has {found.name} where the model takes {own.name}. The schema keeps the model's order, "
            "so that file fails until its columns are put back, or --by-name is passed."
        )
        return replace(imported, warnings=(*imported.warnings, warning))
    note = f"The features are in the order of {Path(file).name}."
    return replace(imported, schema=structs.replace(schema, features=features), notes=(*imported.notes, note))
