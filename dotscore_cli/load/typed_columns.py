"""What Parquet files and frames share: columns that come with a type."""

import re
from collections.abc import Mapping

import pyarrow as pa

from dotscore_cli.load.batch import Wanted
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.header import Header

UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def require_cells(header: Header, types: Mapping[int, pa.DataType], wanted: Wanted) -> None:
    """Refuses a feature's column if its type cannot hold one number or category. `types` is by position."""
    numbers = set(wanted.numbers)
    for position in (*wanted.numbers, *wanted.categories):
        name, kind = header.names[position], types[position]
        rule, need = ("bad-number", "number") if position in numbers else ("unknown-category", "category")
        # A duration would pass for a number, in whatever unit it happens to be stored.
        # So would a period from pandas, which is stored as a count.
        coded = isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas.")
        if coded or pa.types.is_nested(kind) or (position in numbers and pa.types.is_temporal(kind)):
            message = f"{name} holds {kind}, where the schema needs one {need}"
            raise DriftError(header.finding(rule, [name], message, f"Save it as a plain {need}."))
