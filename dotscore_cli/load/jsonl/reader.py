"""Reads the rows of a JSON Lines file. Its keys stand for a header."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.core.arrays import Ints, Mask
from dotscore_cli.load.batch import Deferred, Parsed, Piece, Wanted
from dotscore_cli.load.buffers import arrow_of, bytes_of, content_of, mask_of, offsets_of
from dotscore_cli.load.bundles import Bundle
from dotscore_cli.load.jsonl.cells import ObjectParser
from dotscore_cli.load.jsonl.objects import NotAnObjectError, read_keys, read_object
from dotscore_cli.load.nesting import DEEPEST, Nesting
from dotscore_cli.load.source import PIECE, Source
from dotscore_cli.load.text.records import Records, cut_records, with_blanks
from dotscore_cli.load.text.stream import TextStream, open_text
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.names import fold

# Keys that first appear later than this cannot be kept, unless the search is still on for a feature.
SURVEYED_LINES = 1000
FIRST_FEW, MANY = 10, 100  # lines: those that show the usual keys, and enough to be worth a pattern
JSON_PIECE, MOST_SCALARS = PIECE * 7 // 8, 400_000  # it takes more memory to parse than CSV
STRING = r'"(?:[^"\\]|\\.)*"'
SCALAR = rf"{STRING}|[-+.\w]+"
LIST = rf'\[(?:{STRING}|[^]["]|\[(?:{STRING}|[^]["])*\])*\]'


@contextmanager
def open_jsonl(source: Source, contract: Contract | None) -> Iterator["JsonlReader"]:
    with open_text(source) as stream, read_jsonl(stream, source, contract) as reader:
        yield reader


@contextmanager
def read_jsonl(stream: TextStream, source: Source, contract: Contract | None) -> Iterator["JsonlReader"]:
    with tempfile.SpooledTemporaryFile(2 * PIECE) as surveyed:
        yield JsonlReader(stream, surveyed, source, contract)


class JsonlReader:
    def __init__(self, stream: TextStream, surveyed: IO[bytes], source: Source, contract: Contract | None) -> None:
        self._source, self._contract, self._surveyed = source, contract or Contract(()), surveyed
        self._unread = _lines(stream, source)
        if isinstance(source, Bundle):  # its files have been surveyed, and have the same keys
            self._nesting = Nesting.behind(source.header, source.options.at_path)
        else:
            keys, line = self._survey(stream.is_live)
            at = source.options.at_path
            absent = ((*at, name) if own else tuple(name.split(".")) for name, own in source.absent)
            fields = dict.fromkeys([*keys.paths, *absent])
            self._nesting = Nesting.of(source, contract, fields, keys.length, line, ordered=False)
        self.header = self._nesting.header

    def pieces(self, wanted: Wanted) -> Iterator[Piece]:
        parser = ObjectParser(self._nesting, wanted, self._contract, self._source)
        self._surveyed.seek(0)
        for pieces in (_lines(TextStream(self._source, self._surveyed), self._source), self._unread):
            for records, blank in pieces:
                most = wanted.most_rows if isinstance(self._source, Bundle) else _most_lines(records, wanted)
                for part in records.where(~blank).split(most):
                    parser.settle(part)
                    yield (
                        Deferred(len(part), partial(parser.parse, part))
                        if parser.is_settled
                        else Parsed(parser.parse(part))
                    )

    def _survey(self, live: bool) -> tuple["Keys", int]:
        """Reads on until every feature has been seen, so that one that no object holds fails before any output."""
        keys = Keys(self._source.options.at_path, self._contract)
        first_line, first_fault = None, None
        awaited = {*map(fold, self._source.options.awaited or ())} - {*map(fold, self._source.path_cells)}
        for records, blank in self._unread:
            for line, text in keys.telling(records, np.flatnonzero(~blank)):
                if line > SURVEYED_LINES and first_line and not keys.unseen:
                    break
                try:
                    keys.add(read_keys(text) if first_line else read_object(text))
                    first_line = first_line or line
                except NotAnObjectError as error:
                    first_fault = first_fault or (line, str(error))
            enough = (len(records) and records.lines[-1] >= SURVEYED_LINES) or (live and awaited <= keys.names())
            if first_line and not keys.unseen and enough:  # later keys are judged as they come
                self._unread = chain([(records, blank)], self._unread)
                break
            self._surveyed.write(content_of(records.texts))
        if first_line is None:
            raise DriftError(self._no_objects(first_fault))
        return keys, first_line

    def _no_objects(self, fault: tuple[int, str] | None) -> Finding:
        if fault is None:
            return Finding("no-rows", self._source.name, None, (), "the file is empty", ("Export it again.",))
        advice = "JSON Lines has one object on each line. If the file is an array, `jq -c '.[]'` makes that."
        return Finding(
            "bad-json",
            self._source.name,
            fault[0],
            (),
            f"no line can be read as one JSON object; here {fault[1]}",
            (advice,),
        )


class Keys:
    """Those that have been met, at any depth."""

    def __init__(self, at: tuple[str, ...], contract: Contract) -> None:
        self.paths: list[tuple[str, ...]] = []
        self.length: int | None = None  # of the first list at `at`
        self.unseen = set(map(fold, contract.required))
        self._at, self._features = at, {fold(column.name) for column in contract.columns if column.in_schema}
        self._known: dict[tuple[str, ...], set[str]] = defaultdict(set)

    def names(self) -> set[str]:
        """As a flag would give them."""
        return {fold(path[-1] if path[:-1] == self._at else ".".join(path)) for path in self.paths}

    def telling(self, records: Records, rows: Ints) -> Iterator[tuple[int, str]]:
        """Those of the `rows` that may have a key that has not been added by then, each after its line number."""
        early = max(FIRST_FEW, int(records.lines[rows].searchsorted(SURVEYED_LINES, "right")))
        for part in filter(len, np.split(rows, [FIRST_FEW, early])):
            if self.paths and not self.unseen and records.lines[part[0]] > SURVEYED_LINES:
                return
            texts, lines = records.texts.take(arrow_of(part)), records.lines[part]
            with suppress(pa.ArrowInvalid):  # there are too many keys for a pattern
                if self.paths and len(part) > MANY:
                    new = pc.invert(pc.match_substring_regex(texts, rf"^\s*{self._pattern(())}\s*$"))
                    texts, lines = texts.filter(new), lines[mask_of(new)]
            yield from zip(lines.tolist(), texts.to_pylist(), strict=True)

    def _pattern(self, above: tuple[str, ...]) -> str:
        """Matches an object at that place only if `add` would learn nothing from it."""
        plain, nested = [], []
        for key in self._known[above]:
            spelled = _spellings(key)
            if (path := (*above, key)) in self._known or path == self._at:
                inner = LIST if path == self._at and self.length is not None else self._pattern(path)
                nested.append(rf"(?:{spelled})\s*:\s*(?:null|{inner})")
            else:
                plain.append(spelled)
        members = "|".join([rf"(?:{'|'.join(plain)})\s*:\s*(?:{SCALAR}|{LIST})", *nested])
        return rf"\{{(?:[\s,]|{members})*\}}"

    def add(self, members: dict[str, Any], above: tuple[str, ...] = ()) -> None:
        if not (known := self._known[above]).issuperset(members):
            for path in [(*above, key) for key in members if key not in known]:
                self.paths.append(path)
                self.unseen -= {fold(path[-1])} if above == self._at else {fold(".".join(path))} - self._features
            known.update(members)
        awaited = self._at and above == self._at[:-1] and not self._known[self._at] and self.length is None
        if awaited and isinstance(items := members.get(self._at[-1]), list):
            self.length, self.unseen = len(items), self.unseen - self._features
        if dict in map(type, members.values()) and len(above) < DEEPEST:
            for key, value in members.items():
                if type(value) is dict:
                    self.add(value, (*above, key))


def _most_lines(records: Records, wanted: Wanted) -> int:
    """Each scalar takes memory, wanted or not. The first lines' commas show how many there are."""
    sample = records.texts[:MANY]
    commas = int(np.count_nonzero(bytes_of(sample) == ord(",")))
    return min(wanted.most_rows, 1 + MOST_SCALARS * len(sample) // (1 + commas))


@lru_cache(4096)
def _spellings(key: str) -> str:
    return "|".join({re.escape(json.dumps(key, ensure_ascii=escaped)) for escaped in (True, False)})


def _lines(stream: TextStream, source: Source) -> Iterator[tuple[Records, Mask]]:
    source = replace(source, options=replace(source.options, piece_size=source.options.piece_size or JSON_PIECE))
    return with_blanks(cut_records(stream, source, 1, None), _are_blank, source)


def _are_blank(records: Records) -> Mask:
    offsets = offsets_of(records.texts)
    blank: Mask = bytes_of(records.texts).take(offsets[:-1] - offsets[0]) != ord("{")
    if blank.any():
        blank = np.diff(offsets_of(pc.ascii_ltrim_whitespace(records.texts))) == 0
    return blank
