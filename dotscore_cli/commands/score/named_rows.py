"""Finds the rows that `--row` and `--against` name by their ids."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.model import Model
from dotscore_cli.load.buffers import as_text, mask_of
from dotscore_cli.load.dataset import Dataset
from dotscore_cli.scan.loop import Progress, open_scan
from dotscore_cli.scan.selection import comparable
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.options import RowName, Span
from dotscore_cli.schema.wording import counted, flag, quoted


class RowFinder:
    """Reads all of the data once, if any name may be an id, since only then is it known that no other row has it."""

    def __init__(self, model: Model, data: Dataset, names: Sequence[RowName], progress: Progress | None) -> None:
        self._column, self._file, self._count, self._first = model.schema.id, data.name, 0, ""
        self._rows: dict[str, list[int]] = {}  # the first two with each id
        if self._column is not None and (ids := [name.id for name in names if name.id is not None]):
            self._search(model, data, ids, progress)

    def span(self, name: Span | RowName) -> Span:
        return (self.number(name, "row"),) * 2 if isinstance(name, RowName) else name

    def number(self, name: RowName, option: str) -> int:
        if name.number is not None and (name.id is None or self._column is None):
            return name.number
        assert name.id is not None
        if self._column is None:
            problem = f": {quoted(name.id)} is no row number, and the schema has no id. Name its column with "
            raise DotscoreError(flag(option) + problem + flag("id") + ".")
        rows, its_id = self._rows[name.id], f"the {self._column} {quoted(name.id)}"
        if name.number is not None and name.number <= self._count:
            if other := next((row for row in rows if row != name.number), None):
                ways = flag(option, f"row:{name.number}") + " or " + flag(option, f"id:{name.id}")
                problem = f": {name.id} could be row {name.number}, or row {other}, which has {its_id}. Write "
                raise DotscoreError(flag(option) + problem + ways + ".")
            return name.number
        if not rows:
            absent = f"there is no row {name.number}, as {self._file} has {counted(self._count, 'data row')}, and none"
            problem = f"{absent if name.number else f'no row of {self._file}'} has {its_id}"
            raise DotscoreError(flag(option) + f": {problem}. Give one whole id, such as {quoted(self._first)}.")
        if len(rows) > 1:
            problem = f": rows {rows[0]} and {rows[1]} both have {its_id}. Name one by its number, as in "
            raise DotscoreError(flag(option) + problem + flag(option, f"row:{rows[0]}") + ".")
        return rows[0]

    def _search(self, model: Model, data: Dataset, ids: list[str], progress: Progress | None) -> None:
        wanted = comparable(pa.array(ids))
        found: dict[str, list[int]] = {key: [] for key in wanted.to_pylist()}
        with open_scan(model, data, progress) as scan:
            scan.require_header()
            if scan.layout.id is None:
                self._column = None
                return
            for assessed in scan.assess(stop_at_swap=False):
                cells = comparable(as_text(assessed.rows.texts[scan.layout.id]))
                self._first = self._first or "".join(filter(None, cells[:1].to_pylist()))
                places = np.flatnonzero(mask_of(pc.is_in(cells, wanted)) & ~assessed.unsplit)
                for key in pc.unique(matched := cells.take(places)):
                    rows = found[key.as_py()]
                    rows += assessed.rows.numbers[places[mask_of(pc.equal(matched, key))][: 2 - len(rows)]].tolist()
            self._count = scan.rows_read
        self._rows = dict(zip(ids, map(found.__getitem__, wanted.to_pylist()), strict=True))
