"""Gives nested fields the names of columns: plain ones for the fields under --at, and dotted paths for the rest."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from dotscore_cli.load.source import Source
from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.findings import DriftError, Finding
from dotscore_cli.schema.header import Header
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.wording import closest, counted, flag, quoted

FieldPath = tuple[str | int, ...]  # keys, and then perhaps a place in a list
DEEPEST = 16
EVERY_ROW = "Give every row all its features, with null for an empty cell, or leave the row out."


@dataclass(frozen=True)
class Nesting:
    header: Header
    at: tuple[str, ...]
    length: int | None  # of the list at `at`, if it is one

    @classmethod
    def of(
        cls,
        source: Source,
        contract: Contract | None,
        fields: Iterable[tuple[str, ...]],
        length: int | None,
        line: int | None = None,
        ordered: bool = True,
    ) -> "Nesting":
        """`fields` are all that the file has, at any depth. `length` is that of its first list at --at."""
        at, dotted = source.options.at_path, [(".".join(path), path) for path in fields]
        features = [column.name for column in contract.columns if column.in_schema] if contract else []
        own: list[tuple[str, FieldPath]] = [(path[-1], path) for _, path in dotted if path[:-1] == at]
        if length is not None:
            names = features or [f"x{place + 1}" for place in range(length)]
            own, length = [(name, (*at, place)) for place, name in enumerate(names)], len(names)
        elif at and not own:
            raise DriftError(_nothing_at(source, line, dict(dotted)))
        # A feature that is missing under --at is missing, though a key outside may have its name.
        inside = set(map(fold, features if at else ()))
        others = {
            name: path
            for name, path in dotted
            if (at or len(path) > 1) and fold(name) not in inside and (contract or source.options.names(name))
        }
        header = Header(source.name, line, tuple(name for name, _ in own), ordered and length is None)
        header = header.with_extra(others)
        paths = (*(path for _, path in own), *(others[name] for name in header.names[len(own) :]))
        return cls(replace(header, paths=paths), at, length)

    @classmethod
    def behind(cls, header: Header, at: tuple[str, ...]) -> "Nesting":
        """The one that gave this header, which must have some column of its own."""
        stored = len(header.paths)
        length = header.own if header.is_list else None
        return cls(replace(header, names=header.names[:stored], extra=stored - header.own), at, length)

    def problem(self, length: int | None) -> str:
        """What is wrong with a row that has a list of this length at --at, or else nothing of the right kind."""
        name = ".".join(self.at)
        if length is None or self.length is None:
            return f"this row has no {'object' if self.length is None else 'list'} at {name}"
        return f"{name} has {counted(length, 'item')} instead of {self.length:,}"


def member_of(cells: pa.RecordBatch, path: FieldPath) -> pa.Array:
    """Null wherever anything above it is."""
    member = cells[path[0]]
    for step in path[1:]:
        member = pc.list_element(member, step) if isinstance(step, int) else pc.struct_field(member, [step])
    return member


def _nothing_at(source: Source, line: int | None, fields: Mapping[str, tuple[str, ...]]) -> Finding:
    at = source.options.at or ""
    match = closest(at, (name for name in fields if name != at))
    advice = (
        f"Did you mean {quoted(match)}?" if match else "Give " + flag("at") + " the keys that lead to the features."
    )
    return Finding("column-missing", source.name, line, (at,), f"there is no object or list at {at}", (advice,))
