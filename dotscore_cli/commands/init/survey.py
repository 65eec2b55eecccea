"""Reads a whole dataset with no schema at hand, and says what each column holds."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from dotscore_cli.commands.init.column_kinds import ColumnTally, add_batch, column_of, new_tallies
from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.batch import Batch
from dotscore_cli.load.csv.shape import require_few_columns
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.load.readers import headers_of, open_reader
from dotscore_cli.load.source import Source
from dotscore_cli.load.text_columns import Cells, cells_of, text_pieces
from dotscore_cli.scan.stray_rows import totals_row
from dotscore_cli.scan.threads import Threads
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.names import tidy
from dotscore_cli.schema.survey import Survey
from dotscore_cli.schema.wording import quoted


def survey(data: Dataset, partitions: bool = False) -> Survey:
    """Rows that cannot be split into cells, and a row of totals, are left out. Scoring will report them.

    With `partitions`, those columns are surveyed though no flag names them, since a model may.
    """
    if partitions:
        data = data.with_options(named=(*data.options.named, *list(data.sources[0].path_cells)[:-1]))
    header, tallies, rows, fault = None, list[ColumnTally](), 0, None
    with ExitStack() as stack:
        threads = stack.enter_context(closing(Threads()))
        if len(data.sources) > 1:
            data, _ = headers_of(stack.enter_context(data.rereadable()), None)
        for source in data.sources:
            with open_reader(source, None) as reader:
                require_few_columns(source.name, len(reader.header.names))
                _refuse_repeats(reader.header)
                if header is None:
                    header, tallies = reader.header, new_tallies(len(reader.header.names))
                places = _places(header, reader.header)
                for cells in threads.map(partial(cells_of, reader.header), text_pieces(reader)):
                    kept, fault = _without_totals(source, reader.header, cells), fault or cells.fault
                    rows += len(kept)
                    held = map(cells.batch.kept, places)
                    add_batch(tallies, [c if len(c) == len(kept) else c.take(kept) for c in held], cells.batch.notation)
    assert header is not None
    if fault and not rows:
        raise DriftError(fault)
    columns = [column_of(name, tally, rows) for name, tally in zip(header.names, tallies, strict=True)]
    while columns and not columns[-1].name and columns[-1].kind == "empty":
        columns.pop()
    return Survey(header, tuple(columns), rows, named=not data.options.no_header)


def _places(first: Header, other: Header) -> Sequence[int]:
    """Where another file has the first's columns. With no schema to say which matter, it must have just those."""
    if other.names == first.names:
        return range(len(first.names))
    match = match_header(Contract(tuple(map(ColumnSpec, first.names))), replace(other, ordered=False), by_name=False)
    if match.findings or match.layout is None:
        advice = (
            f"The columns of {first.file} stand for the schema here. Give every file the same, or name just that one."
        )
        raise DriftError(*(replace(finding, advice=(advice,)) for finding in match.findings))
    return match.layout.features


def _without_totals(source: Source, header: Header, cells: Cells) -> Ints:
    is_grid, rows = source.format.is_sheet and header.ordered, cells.rows
    return (
        rows[:-1] if is_grid and totals_row(cells.batch, [0], rows[-1:]) and not _is_level(cells.batch, rows) else rows
    )


def _is_level(batch: Batch, rows: Ints) -> bool:
    """Whether the last row's first cell is found in other rows too."""
    cells = batch.text(0, rows)
    return bool(cells.index(cells[-1]).as_py() < len(cells) - 1)


def _refuse_repeats(header: Header) -> None:
    for name, count in Counter(map(tidy, header.names)).items():
        if name and count > 1:
            message = f"{count} columns are called {quoted(name)}"
            raise DriftError(header.finding("column-duplicate", [name], message, "Give each column a name of its own."))
