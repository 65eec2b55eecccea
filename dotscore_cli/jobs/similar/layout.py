"""Works out, from its header and first rows, where a file of rows keeps its vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from dotscore_cli.jobs.similar.column_vectors import ListColumn, NamedColumns
from dotscore_cli.load.batch import Wanted
from dotscore_cli.load.readers import open_reader
from dotscore_cli.load.source import Source
from dotscore_cli.load.vectors.block import VectorFile
from dotscore_cli.load.vectors.list_cells import holds_vectors
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import DriftError
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.types import Feature, Schema
from dotscore_cli.schema.wording import listed

SAMPLED_ROWS = 32
# Such a column would pass for a coordinate if it held numbers, and spoil every score.
ID = re.compile(r"(?i:(.*[ _.-])?id)|.*[a-z]I[dD]")
INDEX = re.compile(r"|Unnamed: 0|index|level_0")


@dataclass(frozen=True)
class VectorLayout:
    source: Source
    header: Header
    id: str | None
    ignore: tuple[str, ...]
    left_out: tuple[str, ...]  # the columns that are taken for ids, though no flag names them
    coordinates: tuple[str, ...]  # the columns that hold one each
    lists: tuple[str, pa.Array] | None  # or else the column that holds them all, and its first cells

    @property
    def is_named(self) -> bool:
        return self.lists is None and not self.source.options.no_header

    def require_words(self) -> None:
        """With no other header to agree with, `1,2,3` may be the first vector. pandas counts from 0."""
        if self.source.is_delimited and all(map(str.isdigit, self.header.names)) and self.header.names[0] != "0":
            message, advice = "this line may be a header or a vector", "Give the columns names, or pass --no-header."
            raise DriftError(self.header.finding("header-missing", (), message, advice))

    def schema(self, coordinates: Sequence[str]) -> Schema:
        """Its weights are 0, as it is there only to find and check the columns."""
        features = tuple(Feature(name, 0.0) for name in coordinates)
        return Schema(1, "vectors", features, self.id, (*self.ignore, *self.left_out), self._columns)

    def file(self, coordinates: Sequence[str] = ()) -> VectorFile:
        """`coordinates` are another file's, to take in place of this one's own."""
        if self.lists is None:
            return NamedColumns(self.source, self.schema(coordinates or self.coordinates))
        name, sample = self.lists
        return ListColumn(self.source, Schema(1, "vectors", (), name, columns=self._columns), self.id, sample)

    @property
    def _columns(self) -> tuple[str, ...] | None:
        return tuple(filter(None, self.header.names)) if self.source.options.no_header else None


def vector_layout(source: Source, id_column: str | None, ignore: Sequence[str]) -> VectorLayout:
    """The layout has no id if the file lacks `id_column`."""
    with open_reader(source, None) as reader:
        header = reader.header
        names = header.names
        id_column = id_column if id_column is not None and header.lookup.find(id_column) else None
        taken = {position for entry in ignore for position in header.lookup.glob(entry)}
        taken.update(() if id_column is None else header.lookup.find(id_column))
        free = [position for position in range(len(names)) if position not in taken]
        piece = next(reader.pieces(Wanted((), (), tuple(free), (), SAMPLED_ROWS)), None) if free else None
        batch = None if piece is None else piece.parse()
    if free and batch is None:
        raise DriftError(header.finding("no-rows", (), "there are no data rows", "Check the step that made the file."))
    lists = [(names[p], batch.kept(p)) for p in free if batch and holds_vectors(batch.kept(p))]
    if len(lists) > 1:
        several = listed([name for name, _ in lists])
        raise DotscoreError(f"{source.name}: {several} each hold vectors. Leave out all but one with --ignore.")
    if lists:
        return VectorLayout(source, header, id_column, tuple(ignore), (), (), lists[0])
    # An index is neither a coordinate nor allowed, so matching the header reports it as it does elsewhere.
    others = dict.fromkeys(names[p] for p in free if names[p] and not (p == 0 and INDEX.fullmatch(names[p])))
    left_out = tuple(name for name in others if ID.fullmatch(name))
    if not (coordinates := tuple(name for name in others if name not in left_out)):
        raise DotscoreError(f"{source.name} has no column of coordinates, once ids and --ignore are left out.")
    return VectorLayout(source, header, id_column, tuple(ignore), left_out, coordinates, None)
