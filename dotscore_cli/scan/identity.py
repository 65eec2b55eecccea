"""The columns that say which row a record is about: the id or the row number, and those that `--keep` names."""

from collections.abc import Sequence

import pyarrow as pa

from dotscore_cli.load.buffers import arrow_of
from dotscore_cli.scan.loop import Scan
from dotscore_cli.scan.plan import Rows
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import flag, quoted


class Identity:
    def __init__(self, scan: Scan, keep: Sequence[str]) -> None:
        header, layout, contract = scan.header, scan.layout, scan.contract
        self._id = layout.id
        spelled = _spellings(scan) if keep else {}
        self.kept: dict[int, str] = {}
        for pattern in keep:
            if header.lookup.find(pattern) or not set(pattern) & set("*?["):
                position = header.position(pattern, flag("keep"))
                self.kept.setdefault(position, spelled.get(position, pattern))
            elif matches := header.lookup.glob(pattern):
                for position in matches:
                    if position != layout.id and header.names[position]:
                        self.kept.setdefault(position, spelled.get(position, header.names[position]))
            else:
                raise DotscoreError(flag("keep") + f": no column of {header.file} matches {quoted(pattern)}.")
        self.names = ["row" if layout.id is None or contract.id is None else contract.id, *self.kept.values()]

    def columns(self, rows: Rows) -> list[pa.Array]:
        first = arrow_of(rows.numbers) if self._id is None else rows.texts[self._id]
        return [first, *(rows.texts[position] for position in self.kept)]


def _spellings(scan: Scan) -> dict[int, str]:
    """A name is spelled as the schema or the flag has it, so that the file's letter case changes nothing."""
    layout, contract = scan.layout, scan.contract
    spelled = {position: name for name in contract.ignore for position in scan.header.lookup.find(name)}
    spelled |= dict(zip(layout.features, contract.names, strict=True))
    if layout.id is not None and contract.id is not None:
        spelled[layout.id] = contract.id
    return spelled
