"""Has pyarrow parse the outlines of some lines of JSON, with their holes numbered, to learn which holds which key."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from dotscore_cli.core.arrays import Ints
from dotscore_cli.load.buffers import arrow_of, bytes_of, content_of, holds_any, offsets_of, text_array
from dotscore_cli.load.jsonl.scalars import ABSENT, HOLE, Scalars
from dotscore_cli.load.nesting import FieldPath, member_of

NO_HOLE = -(1 << 40)


@dataclass(frozen=True)
class Holes:
    """Each is counted from the first of its outline."""

    table: Ints  # (outlines, paths)
    lists: pa.Array | None  # for each outline, those of one path's items
    keys: Sequence[str]  # all that the object at --at has

    def cells(self, scalars: Scalars) -> Ints:
        """The scalar at each path of each line."""
        cells: Ints = self.table.take(scalars.outlines.indices.to_numpy(), axis=0)
        cells += scalars.firsts[:-1, None]
        return np.maximum(cells, ABSENT, out=cells)

    def items(self, scalars: Scalars) -> tuple[pa.Array, Ints]:
        """A list for each line, and the scalars in all of them."""
        assert self.lists is not None
        lists = self.lists.take(scalars.outlines.indices)
        firsts = np.repeat(scalars.firsts[:-1], np.diff(lists.offsets.to_numpy()))
        return lists, np.maximum(lists.flatten().fill_null(NO_HOLE).to_numpy() + firsts, ABSENT)


@lru_cache(1)  # most pieces have just the outlines of the last
def holes_in(
    outlines: tuple[bytes, ...],
    paths: tuple[FieldPath, ...],
    listed: FieldPath | None,
    at: FieldPath,
    length: int | None,
) -> Holes:
    """Raises ArrowInvalid unless each is one object that has something `at`, and at each path a scalar or nothing.

    The `listed` path has a list of them instead.
    """
    texts = pa.array(outlines, pa.binary()).view(pa.string())
    trimmed = pc.ascii_trim_whitespace(texts)
    if holds_any(texts, b"\0") or pc.and_(pc.starts_with(trimmed, "{"), pc.ends_with(trimmed, "}")).false_count:
        raise pa.ArrowInvalid("pyarrow would read across lines")
    schema = pa.schema(_type_of([(path, pa.list_(pa.int64()) if path == listed else pa.int64()) for path in paths]))
    read = arrow_json.ReadOptions(use_threads=False, block_size=max(1 << 18, 16 * max(map(len, outlines))))
    table = arrow_json.read_json(_numbered(texts), read, arrow_json.ParseOptions(explicit_schema=schema))
    if len(table) != len(outlines) or (at and at[0] not in table.schema.names):
        raise pa.ArrowInvalid("a line is not one object")
    (cells,) = table.combine_chunks().to_batches()
    holder = member_of(cells, at) if at else cells.to_struct_array()
    if length is None:
        whole = pa.types.is_struct(holder.type)
    else:
        whole = pa.types.is_list(holder.type) and pc.all(pc.equal(pc.list_value_length(holder), length)).as_py()
    if not whole or holder.null_count:
        raise pa.ArrowInvalid("a line has no features")
    members = [pa.nulls(len(cells), pa.int64()) if path == listed else member_of(cells, path) for path in paths]
    numbers = pa.record_batch(members, [""] * len(paths)).to_tensor(null_to_nan=True).to_numpy()
    lists = member_of(cells, listed) if listed else None
    keys = holder.type.names if length is None else ()
    return Holes(np.fmax(numbers, NO_HOLE).astype(np.intp), lists, keys)


def _numbered(outlines: pa.Array) -> pa.Buffer:
    content = bytes_of(outlines).copy()
    holes = np.flatnonzero(content == HOLE)
    content[holes] = ord(" ")
    firsts = holes.searchsorted(offsets_of(outlines)).astype(np.int32)
    places = np.arange(len(holes), dtype=np.int32) - np.repeat(firsts[:-1], np.diff(firsts))
    digits = arrow_of(np.arange(np.diff(firsts).max())).cast(pa.string()).take(arrow_of(places))
    before = text_array(content, np.concatenate([[0], holes, [len(content)]], dtype=np.int32))
    return content_of(pc.binary_join_element_wise(before, pa.concat_arrays([digits, pa.array([""])]), ""))


def _type_of(members: Sequence[tuple[FieldPath, pa.DataType]]) -> pa.DataType:
    """The type that holds these, each at its path. Raises ArrowInvalid where they would need several."""
    steps: dict[str | int, list[tuple[FieldPath, pa.DataType]]] = defaultdict(list)
    for path, kind in members:
        steps[path[0] if path else 0].append((path[1:], kind))
    if all(isinstance(step, str) for step in steps):
        return pa.struct({step: _type_of(below) for step, below in steps.items()})
    if len(kinds := {kind if not path else pa.list_(kind) for path, kind in members}) > 1:
        raise pa.ArrowInvalid("items of several types")
    return kinds.pop()
