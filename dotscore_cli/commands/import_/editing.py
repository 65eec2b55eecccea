"""Edits a schema's text in place, so that what has not changed keeps its bytes, and an entry its comments."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import yaml
from msgspec import Struct, structs

from dotscore_cli.render.schema_yaml import NUMBERS_AS_TEXT, entries_of, entry_lines, flow, item_lines, key_text
from dotscore_cli.schema.counterparts import counterparts
from dotscore_cli.schema.types import Schema


@dataclass(frozen=True)
class Extent:
    """Where a value stands in the text. A block reaches from the end of the line above to the end of its last line."""

    start: int
    end: int
    column: int = 0
    is_block: bool = False
    is_mapping: bool = False
    parts: tuple["Member", ...] = ()


@dataclass(frozen=True)
class Member:
    key: str | None
    start: int  # of the key, or else of the value
    value: Extent


def edited(content: bytes, old: Schema, new: Schema, notes: Sequence[str] = ()) -> bytes:
    """`notes` head the file, unless it has them already."""
    newline = next((each for each in ("\r\n", "\n", "\r") if each.encode() in content), "\n")
    mark = codecs.BOM_UTF8 * content.startswith(codecs.BOM_UTF8)
    text = "\n" + content.decode("utf-8-sig").replace(newline, "\n").removesuffix("\n") + "\n"
    root = _root(text)
    result = text[: root.start] + _Editor(text).value(root, old, new, False) + text[root.end :]
    orphans = Counter(_comments(text)) - Counter(_comments(result))  # those of entries that are gone
    result += "".join(f"{comment}\n" for comment in orphans.elements())
    head = "".join(f"# {note}\n" for note in notes if note not in text)
    return mark + (head + result[1:]).replace("\n", newline).encode()


def _comments(text: str) -> Iterator[str]:
    tokens: Iterator[Any] = yaml.scan(text, yaml.CBaseLoader)
    end = 0
    for token in tokens:
        yield from re.findall(r"#.*", text[end : token.start_mark.index])
        end = token.end_mark.index


def _root(text: str) -> Extent:
    events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)

    def span(event: Any) -> Extent:
        start, column = event.start_mark.index, event.start_mark.column
        if not isinstance(event, yaml.CollectionStartEvent):
            return Extent(start, start + len(text[start : event.end_mark.index].rstrip()))
        is_mapping, parts = isinstance(event, yaml.MappingStartEvent), []
        while not isinstance(child := next(events), yaml.CollectionEndEvent):
            key = getattr(child, "value", "") if is_mapping else None
            parts.append(Member(key, child.start_mark.index, span(next(events) if is_mapping else child)))
        if event.flow_style:
            return Extent(start, cast(Any, child).end_mark.index, column, False, is_mapping, tuple(parts))
        while not text[(above := text.rfind("\n", 0, start)) : start].partition("#")[0].strip() and above >= 0:
            start = above
        return Extent(start, text.index("\n", parts[-1].value.end), column, True, is_mapping, tuple(parts))

    return span(next(event for event in events if isinstance(event, yaml.NodeEvent)))


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text

    def value(self, span: Extent, old: Any, new: Any, numeric: bool) -> str:
        """The text to stand in the span. A block must be one that `_fits`."""
        if old == new:
            return self._text[span.start : span.end]
        if not _fits(span, old, new):
            return flow(new, numeric)
        plan = list(_keyed(span, old, new, numeric) if span.is_mapping else _listed(old, new))
        if span.is_block:
            return self._block(span, plan)
        texts = [self._edit(span, each, None) or _flow_entry(each) for each in plan]
        ends = [span.start, *(part.value.end for part in span.parts)]
        gaps = [self._text[end : part.start] for end, part in zip(ends, span.parts, strict=False)]
        if [each.place for each in plan] != list(range(len(gaps))):
            gaps = [gaps[0], *[re.sub(r"[ \t]*#.*", "", (*gaps, ", ")[1])] * (len(texts) - 1)]
        return "".join(gap + text for gap, text in zip(gaps, texts, strict=True)) + self._text[ends[-1] : span.end]

    def _block(self, span: Extent, plan: list["Planned"]) -> str:
        """An entry takes with it the comments above it, and the one at its end."""
        indent, chunks = " " * span.column, []
        ends = [span.start, *(self._text.index("\n", part.value.end) for part in span.parts)]
        lead = "" if self._text[span.start] == "\n" else f"\n{indent}"  # the first key may follow a dash
        for entry in plan:
            if entry.place is not None and (text := self._edit(span, entry, ends[entry.place])):
                rest = self._text[span.parts[entry.place].value.end : ends[entry.place + 1]]
                chunks.append(lead * (entry.place == 0) + text + rest)
            else:
                key, new = entry.key, entry.new
                lines = item_lines(new, indent) if key is None else entry_lines(key, new, indent, entry.numeric)
                chunks += (f"\n{line}" for line in lines)
        return "".join(chunks).removeprefix(lead)

    def _edit(self, span: Extent, entry: "Planned", start: int | None) -> str | None:
        """From `start`, or else from its key, to the end of its value. None for an entry that must be written anew."""
        if entry.place is None:
            return None
        part = span.parts[entry.place]
        is_tied = part.value.is_block or part.value.start == part.value.end  # no other text can simply take its place
        if is_tied and entry.old != entry.new and not _fits(part.value, entry.old, entry.new):
            return None
        opening = self._text[part.start if start is None else start : part.value.start]
        return opening + self.value(part.value, entry.old, entry.new, entry.numeric)


@dataclass(frozen=True)
class Planned:
    """One of a collection as it is to be, with its place among the parts of the text, if it has one."""

    place: int | None
    key: str | None  # as it is written
    old: Any
    new: Any
    numeric: bool = False


def _fits(span: Extent, old: Any, new: Any) -> bool:
    """Whether it can be edited part by part."""
    return (
        bool(span.parts) and type(old) is type(new) and isinstance(new, Struct | dict | tuple) and new not in ((), {})
    )


def _listed(old: tuple[Any, ...], new: tuple[Any, ...]) -> Iterator[Planned]:
    for place, item in zip(counterparts(old, new), new, strict=True):
        yield Planned(place, None, None if place is None else old[place], item)


def _keyed(span: Extent, old: Any, new: Any, numeric: bool) -> list[Planned]:
    """A key that spells out its default stays. A new key follows the one that it follows in a new schema."""
    is_part = isinstance(new, Struct)
    before, after = (_values(old), _values(new)) if is_part else (old, new)
    wanted = entries_of(new) if is_part else new

    def entry(place: int | None, key: str) -> Planned:
        as_number = key in NUMBERS_AS_TEXT if is_part else numeric
        return Planned(place, key_text(key, numeric), before.get(key), after.get(key), as_number)

    written = {part.key or "": place for place, part in enumerate(span.parts)}
    keys = [key for key in written if key in wanted or (is_part and before.get(key) == after.get(key))]
    for previous, key in zip([None, *wanted], wanted, strict=False):
        if key not in written and (not is_part or before[key] != after[key]):
            keys.insert(keys.index(previous) + 1 if previous in keys else len(keys), key)
    return [entry(written.get(key), key) for key in keys]


def _values(part: Struct) -> dict[str, Any]:
    return {field.encode_name: getattr(part, field.name) for field in structs.fields(part)}


def _flow_entry(entry: Planned) -> str:
    return ("" if entry.key is None else f"{entry.key}: ") + flow(entry.new, entry.numeric)
