"""The steps from a model that R or statsmodels has fitted to a schema."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dotscore_cli.commands.import_.importers import Imported, ImportRequest, imported, input_names
from dotscore_cli.commands.import_.proof import proven
from dotscore_cli.commands.init.read_table import read_table
from dotscore_cli.convert.formula.design import ConvertedFit
from dotscore_cli.convert.r.model import Rows, convert_rds
from dotscore_cli.convert.r.session import r_session
from dotscore_cli.schema.errors import DotscoreError, require_extra
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import IF_TRUSTED


def import_rds(request: ImportRequest) -> Imported:
    _require_trust(request, "an .rds file")
    with r_session() as r:
        converted = convert_rds(r, str(Path(request.path).absolute()), request.name, request.data, _rows(request))
        return _imported(converted)


def import_statsmodels(request: ImportRequest) -> Imported:
    _require_trust(request, "a pickle")
    require_extra("statsmodels", "reading statsmodels results")
    from dotscore_cli.convert.statsmodels.file import readings_of
    from dotscore_cli.convert.statsmodels.model import convert_results, unnamed_count
    from dotscore_cli.convert.statsmodels.training import RebuiltError

    for results in readings_of(request.path):
        count = unnamed_count(results)
        names = request.features if count is None else input_names(request, count)
        with suppress(RebuiltError):
            converted = convert_results(results, names, request.name, request.offsets, _rows(request))
            return _imported(converted)
    raise RebuiltError


def schema_of_results(
    results: Any, names: Sequence[str] | None, name: str, offsets: Sequence[str], data: Any
) -> Schema:
    require_extra("statsmodels", "converting statsmodels results")
    from dotscore_cli.convert.statsmodels.model import convert_results

    return proven(convert_results(results, names, name, offsets, None if data is None else lambda: data))


def _imported(converted: ConvertedFit) -> Imported:
    targets = tuple(name for name in converted.targets if name in converted.schema.ignore)
    return replace(imported(converted, None, ()), ordered=False, targets=targets)


def _require_trust(request: ImportRequest, what: str) -> None:
    Path(request.path).open("rb").close()  # so that a file which is not there says so first
    if not request.trust:
        problem = f"{request.path}: loading {what} runs any code that it holds"
        raise DotscoreError(f"{problem}. " + IF_TRUSTED + ".")


def _rows(request: ImportRequest) -> Rows | None:
    """The columns of --data, which are read only for a model that has lost something of its training rows."""
    if (dataset := request.rows) is None:
        return None

    def columns() -> dict[str, Sequence[str]]:
        tables, cells = list(map(read_table, dataset.sources)), defaultdict[str, list[str]](list)
        for table in tables:
            for name, column in zip(table.names, zip(*(row.cells for row in table.rows), strict=True), strict=True):
                cells[name] += column
        return {name: column for name, column in cells.items() if all(name in table.names for table in tables)}

    return columns
