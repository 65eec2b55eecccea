"""Turns lines of JSON into batches of cells, as they were typed. Each key keeps the type of its first value."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Floats, Ints, Mask
from dotscore_cli.load.batch import Fault, Wanted
from dotscore_cli.load.buffers import arrow_of
from dotscore_cli.load.bundles import Bundle
from dotscore_cli.load.jsonl.objects import KINDS, Kind, NotAnObjectError, as_cell, member_at, read_object
from dotscore_cli.load.jsonl.outlines import holes_in
from dotscore_cli.load.jsonl.scalars import BOOLEAN, NULL, NUMBER, TEXT, Scalars
from dotscore_cli.load.nesting import EVERY_ROW, Nesting
from dotscore_cli.load.source import Source
from dotscore_cli.load.text.records import Records, TextBatch
from dotscore_cli.schema.cell_messages import OTHER_COLUMN
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import Finding, RuleId
from dotscore_cli.schema.names import Names, fold
from dotscore_cli.schema.notation import PLAIN, Empties
from dotscore_cli.schema.wording import flag, quoted

CODES: dict[Kind, int] = {"a number": NUMBER, "text": TEXT, "a boolean": BOOLEAN}
ADVICE: dict[RuleId, str] = {
    "bad-json": "Give one whole object on each line.",
    "bad-number": "Give each key one type on every line, and write an empty cell as null.",
    "row-length": EVERY_ROW,
    "type-changed": "Give each key one type on every line.",
}


class JsonBatch(TextBatch):
    def __init__(
        self, cells: pa.RecordBatch, faults: Sequence[Fault], source: Records, stop: tuple[int, Finding] | None
    ) -> None:
        super().__init__(cells, PLAIN, faults, source)
        self._stop = stop

    def stop(self, bad: Mask) -> tuple[int, Finding] | None:
        return self._stop


class ScalarBatch(TextBatch):
    """Its cells stay where they stand in the text until they are asked for."""

    def __init__(
        self, source: Records, scalars: Scalars, cells: Ints, positions: Sequence[int], lists: dict[int, pa.Array]
    ) -> None:
        super().__init__(pa.record_batch([]), PLAIN, (), source)
        self._scalars, self._cells, self._positions, self._columns = scalars, cells, np.array(positions), lists

    def __len__(self) -> int:
        return len(self.source)

    def column(self, position: int) -> pa.Array:
        if position not in self._columns:
            self._columns[position] = self._scalars.texts(self._cells[:, self._positions.searchsorted(position)])
        return self._columns[position]

    def kept(self, position: int) -> pa.Array:
        return self.column(position)

    def numbers(self, positions: Sequence[int], empties: Empties) -> Floats:
        return self._scalars.numbers(self._cells.take(self._positions.searchsorted(positions), axis=1), empties).T


class ObjectParser:
    """Takes pieces in order, since it learns each key's type from the lines before."""

    def __init__(self, nesting: Nesting, wanted: Wanted, contract: Contract, source: Source) -> None:
        self._nesting, self._contract, self._source, header = nesting, contract, source, nesting.header
        self._paths = {header.names[position]: header.paths[position] for position in wanted.positions}
        self._keys = {header.names[position]: str(position) for position in wanted.positions}
        self._numbers = {header.names[position] for position in wanted.numbers}
        self._features = self._numbers | {header.names[position] for position in wanted.categories}
        self._known = set(header.names[: header.own])
        self._kinds: dict[str, Kind] = {}
        self._with_nulls = True

    @property
    def is_settled(self) -> bool:
        """Whether pieces may be parsed in any order, as every key has its type or there is only one."""
        return self._kinds.keys() >= self._keys.keys() or isinstance(self._source, Bundle)

    def settle(self, records: Records) -> None:
        """The first line usually gives every type, so that no piece need wait for another."""
        if not self._kinds:
            self._line_by_line(records.take(np.array([0])))

    def parse(self, records: Records) -> TextBatch:
        # A null may stand where other lines have an object or a list, and must then stay in the outline.
        for with_nulls in (self._with_nulls, not self._with_nulls):
            with suppress(pa.ArrowException, NotAnObjectError):
                if (batch := self._all_at_once(records, Scalars(records.texts, with_nulls))) is None:
                    break
                self._with_nulls = with_nulls
                return batch
        return self._line_by_line(records)

    def _all_at_once(self, records: Records, scalars: Scalars) -> ScalarBatch | None:
        """Reads a piece that has no fault and no new key. Any surprise is left to `_line_by_line` to judge."""
        vectors, nesting, lists = self._source.options.vectors or "", self._nesting, {}
        listed = self._paths[vectors] if self._kinds.get(vectors) == "a list" else None
        outlines = tuple(scalars.outlines.dictionary.view(pa.binary()).to_pylist())
        holes = holes_in(outlines, tuple(self._paths.values()), listed, nesting.at, nesting.length)
        cells = holes.cells(scalars)
        if not self._known.issuperset(holes.keys) or (kinds := self._kinds_with(scalars, cells)) is None:
            return None
        if listed:
            shapes, items = holes.items(scalars)
            if (scalars.kinds.take(items) > NUMBER).any():
                return None
            numbers = arrow_of(scalars.numbers(items, Empties.of(())))
            lists[int(self._keys[vectors])] = pa.ListArray.from_arrays(shapes.offsets, numbers, mask=shapes.is_null())
        self._kinds |= kinds
        return ScalarBatch(records, scalars, cells, list(map(int, self._keys.values())), lists)

    def _kinds_with(self, scalars: Scalars, cells: Ints) -> dict[str, Kind] | None:
        """The keys' types, with any that these cells are the first to show. None if some key would have two."""
        kinds, keys, found = dict(self._kinds), list(self._keys), scalars.kinds.take(cells)
        usual = np.array([CODES.get(kinds[key], NULL) if key in kinds else NULL for key in keys], np.uint8)
        odd = (found != usual) & (found != NULL)
        for place in np.flatnonzero(odd.any(axis=0)).tolist() if odd.any() else ():
            key, its = keys[place], found[:, place]
            for kind in (kind for kind, code in CODES.items() if code in its):
                texts = pc.unique(scalars.texts(cells[its == TEXT, place])) if kind == "text" else ()
                only_words = len(texts) and all(self._is_word(key, text.as_py()) for text in texts)
                if not only_words and kinds.setdefault(key, kind) != kind:
                    return None
        return kinds

    def _line_by_line(self, records: Records) -> JsonBatch:
        rows: list[dict[str, str | None]] = []
        problems: dict[tuple[RuleId, str | None], dict[int, str]] = defaultdict(dict)
        stop, source = None, self._source
        paths = sorted(self._paths.items())  # so that the order of a file's keys cannot change which is at fault
        new_files = np.diff(source.owners(records.lines), prepend=-1) if isinstance(source, Bundle) else None
        for row, text in enumerate(records.texts.to_pylist()):
            if new_files is not None and new_files[row]:
                self._kinds.clear()
            rows.append({})
            try:
                whole = read_object(text)
            except NotAnObjectError as error:
                if not text.endswith(("\n", "\r")) and not text.rstrip().endswith("}"):
                    ending = self._source.truncated(int(records.lines[row]), "its last object does not close")
                    stop = stop or (row, ending.findings[0])
                problems["bad-json", None][row] = f"this line is not a JSON object: {error}"
                continue
            holder, length = member_at(whole, self._nesting.at), self._nesting.length
            items = len(holder) if isinstance(holder, list) else None
            if not isinstance(holder, dict) if length is None else items != length:
                problems["row-length", None][row] = self._nesting.problem(items)
                continue
            if stop is None and length is None and (finding := self._new_key(holder, int(records.lines[row]))):
                stop = row, finding
            members = {key: member_at(whole, path) for key, path in paths}
            if wrong := self._wrong_type(members):
                key, message = wrong
                problems["bad-number" if key in self._numbers else "type-changed", key][row] = message
            else:
                rows[-1] = {label: as_cell(members.get(key)) for key, label in self._keys.items()}
        cells = pa.RecordBatch.from_pylist(rows, pa.schema(dict.fromkeys(self._keys.values(), pa.string())))
        advice = ADVICE if self._contract.in_schema else ADVICE | {"bad-number": OTHER_COLUMN}
        faults = [_fault(rule, key, messages, advice[rule]) for (rule, key), messages in problems.items()]
        return JsonBatch(cells, faults, records, stop)

    def _wrong_type(self, members: dict[str, Any]) -> tuple[str, str] | None:
        """The first key whose value has another type than before, or one that no feature has, and what to say."""
        for key, value in members.items():
            if value is None:
                continue
            kind = KINDS[type(value)]
            if key in self._features and kind not in CODES:
                return key, f"{key} is {kind}, where a feature needs one value"
            if kind == "text" and self._is_word(key, value):
                continue
            if (usual := self._kinds.setdefault(key, kind)) != kind:
                return key, f"{key} was {usual} on earlier lines, but here it is {kind}: {quoted(as_cell(value) or '')}"
        return None

    def _is_word(self, key: str, text: str) -> bool:
        """NA or a word is judged as a cell, and must not make the numbers after it the odd ones."""
        return key in self._numbers and PLAIN.number(text) is None

    def _new_key(self, members: dict[str, Any], line: int) -> Finding | None:
        if members.keys() <= self._known:
            return None
        for key in (key for key in members if key not in self._known):
            if twin := next((name for name in self._contract.required if fold(name) == fold(key)), None):
                message = f"the key {quoted(key)} is new, and could be {twin}"
                return Finding(
                    "column-duplicate", self._source.name, line, (twin,), message, ("Spell it one way on every line.",)
                )
            if not self._source.options.by_name and not any(
                Names([key]).glob(entry) for entry in self._contract.ignore
            ):
                advice = "Remove it, or allow it with " + flag("ignore", [key]) + " or the schema's ignore."
                return Finding(
                    "column-unexpected",
                    self._source.name,
                    line,
                    (key,),
                    f"the key {key} is new, and is not in the schema",
                    (advice,),
                )
            self._known.add(key)
        return None


def _fault(rule: RuleId, key: str | None, messages: dict[int, str], advice: str) -> Fault:
    return Fault(
        rule,
        key,
        np.array(list(messages)),
        lambda rows: pa.array([messages[row] for row in rows.tolist()], pa.string()),
        lambda message: (message, advice),
    )
