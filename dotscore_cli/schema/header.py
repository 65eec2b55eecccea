"""Holds a file's header to a contract, and says where each feature is."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from dotscore_cli.schema.contract import Contract
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.findings import Finding, RuleId
from dotscore_cli.schema.names import Names, may_be_index, tidy
from dotscore_cli.schema.order import order_finding
from dotscore_cli.schema.wording import FRAME_OR_FILE, Worded, closest, flag, listed, quoted, suggestion

MOST_RENAMES = 20
OTHER_ID = ", or name another id column with " + Worded("--id.", "id=. If it is a pandas index, call reset_index().")

# Where rows name their own columns, and not all alike: the first row with each list of names, and that list.
Variants = tuple[tuple[int, tuple[str, ...]], ...]

_lookup = lru_cache(4)(Names)  # each of a folder's files has the same names


@dataclass(frozen=True)
class Header:
    """A file's column names. `ordered` is false where the file cannot show their order."""

    file: str
    line: int | None
    names: tuple[str, ...]
    ordered: bool = True
    extra: int = 0  # the last so many, such as partition columns, count only where they are named, and have no place
    id_optional: bool = False  # rows that have nothing in the id's place go by their numbers
    variants: Variants = ()
    types: tuple[Any, ...] = field(default=(), compare=False)  # of the first columns; the rest are text
    rows: int | None = field(default=None, compare=False)  # where the file says
    paths: tuple[Any, ...] = field(default=(), compare=False)  # the keys that lead to each, in a file that may nest

    @property
    def own(self) -> int:
        return len(self.names) - self.extra

    def with_extra(self, names: Iterable[str]) -> "Header":
        """A column of the file's own comes before any other of its name."""
        fresh = [name for name in names if not self.lookup.find(name)]
        return replace(self, names=(*self.names, *fresh), extra=self.extra + len(fresh)) if fresh else self

    @property
    def is_list(self) -> bool:
        """Whether the features are the items of a list, which has no names of its own."""
        return bool(self.paths) and isinstance(self.paths[0][-1], int)

    @cached_property
    def lookup(self) -> Names:
        return _lookup(self.names, self.extra)

    def finding(self, rule: RuleId, columns: Sequence[str], message: str, advice: str) -> Finding:
        return Finding(rule, self.file, self.line, tuple(columns), message, (advice,))

    def position(self, name: str, option: str) -> int:
        """The one column that `option` names."""
        found = self.lookup.find(name)
        if len(found) > 1:
            raise DotscoreError(option + f": {self.file} has several columns called {quoted(name)}. Rename one.")
        if not found:
            hint = suggestion(name, self.names if closest(name, self.names) else self.names[: self.own])
            raise DotscoreError(option + f": {self.file} has no column {quoted(name)}. {hint}")
        return found[0]


class Layout(NamedTuple):
    """Where a file keeps a schema's columns, counted from 0."""

    features: tuple[int, ...]
    id: int | None
    by_position: tuple[int, ...]  # where code that ignores the names would read each feature
    spare: tuple[int, ...]  # the unnamed columns that a trailing separator makes, which must stay empty


class Match(NamedTuple):
    """A header's findings, and its layout unless a column is missing or in doubt."""

    findings: tuple[Finding, ...]
    found: Collection[str]  # the names that have a column
    layout: Layout | None


def match_header(contract: Contract, header: Header, by_name: bool) -> Match:
    if not header.variants:
        return _match(contract, header, by_name)
    whole, findings = _match(contract, header, by_name=True), dict[RuleId, Finding]()
    if whole.layout and whole.layout.id is None:
        contract = _without_id(contract)
    for row, names in header.variants:
        match = _match(contract, replace(header, names=names, id_optional=False), by_name)
        for finding in match.findings:
            findings.setdefault(finding.rule, replace(finding, message=f"row {row}: " + finding.message))
        if match.layout is None:
            return Match(tuple(findings.values()), match.found, None)
    layout = whole.layout and whole.layout._replace(by_position=whole.layout.features)  # no one order was used
    return Match(tuple(findings.values()) or whole.findings, whole.found, layout)


def _match(contract: Contract, header: Header, by_name: bool) -> Match:
    pinned = contract.pinned if header.ordered and not by_name else None
    required = contract.required
    expected = list(dict.fromkeys([*(pinned or ()), *required]))
    places = _places(expected, header, exact=pinned is not None)
    claims = Counter(position for found in places.values() for position in found)
    doubtful = [name for name, found in places.items() if len(found) > 1 or (found and claims[found[0]] > 1)]
    missing = [name for name, found in places.items() if not found]
    place = {name: found[0] for name, found in places.items() if len(found) == 1 and claims[found[0]] == 1}

    ignored = {position for entry in contract.ignore for position in header.lookup.glob(entry)}
    if contract.id is not None and place.get(contract.id, 0) >= header.own:  # the object that holds it
        ignored.update(header.lookup.find(contract.id.partition(".")[0]))
    own = header.names[: header.own]
    others = [] if by_name else [p for p in range(len(own)) if p not in claims and (pinned or p not in ignored)]
    last_named = max((p for p, name in enumerate(own) if name.strip()), default=-1)
    spare = tuple(position for position in others if position > last_named and header.ordered)
    unexpected = [header.names[position] for position in others if position not in spare]

    findings = [_duplicate(header, name, places[name]) for name in doubtful]
    strangers = [name for position, name in enumerate(own) if position not in claims] if by_name else unexpected
    renames = _renames(missing, strangers)
    if header.id_optional and contract.id in {*missing}.difference(contract.names, renames) and not unexpected:
        return _match(_without_id(contract), header, by_name)
    findings += _absences(header, contract, missing, renames)
    unexpected = [name for name in unexpected if name not in renames.values()]
    if 0 in others and header.ordered and header.names[0] in unexpected and may_be_index(header.names[0]):
        findings.append(_index(header, unexpected.pop(0)))
    if unexpected:
        findings.append(_unexpected(header, unexpected, contract.in_schema, pinned is not None))
    in_order = [name for name in pinned or contract.names if place.get(name, len(own)) < len(own)]
    in_file = sorted(in_order, key=place.__getitem__)
    if header.ordered and not by_name and in_file != in_order:
        findings.append(order_finding(header.file, header.line, pinned or contract.names, in_order, in_file))

    if any(name not in place for name in required):
        return Match(tuple(findings), place, None)
    slot = place | {name: place[found] for name, found in zip(in_order, in_file, strict=True)}
    layout = Layout(
        features=tuple(place[name] for name in contract.names),
        id=None if contract.id is None else place[contract.id],
        by_position=tuple(slot[name] for name in contract.names),
        spare=spare,
    )
    return Match(tuple(findings), place, layout)


def _without_id(contract: Contract) -> Contract:
    return replace(contract, id=None, pinned=contract.pinned and tuple(n for n in contract.pinned if n != contract.id))


def _places(expected: Sequence[str], header: Header, exact: bool) -> dict[str, list[int]]:
    """The columns that each name could mean. A column with an exact name belongs to that name alone."""
    places = {name: header.lookup.exactly(name) for name in expected}
    taken = {position for found in places.values() for position in found}
    for name in expected:
        if not places[name]:
            loose = [position for position in header.lookup.loosely(name) if position not in taken]
            places[name] = [p for p in loose if not exact or tidy(header.names[p]) == tidy(name)]
    return places


def _duplicate(header: Header, name: str, found: Sequence[int]) -> Finding:
    columns = listed([f"{position + 1} ({quoted(header.names[position])})" for position in found])
    if len(found) > 1:
        message = f"{name} could be any of columns {columns}"
    else:
        message = f"column {columns} could be {name} or another name that differs only in case or form"
    return header.finding(
        "column-duplicate", [name], message, "Give each column a name of its own, as the schema spells it."
    )


def _renames(missing: Sequence[str], strangers: Sequence[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    if len(missing) <= MOST_RENAMES:
        for name in missing:
            if match := closest(name, (other for other in strangers if other not in renames.values())):
                renames[name] = match
    return renames


def _absences(header: Header, contract: Contract, missing: Sequence[str], renames: dict[str, str]) -> Iterator[Finding]:
    for name, found in renames.items():
        message = f"there is no column {name}; did you mean {quoted(found)}?"
        yield header.finding(
            "column-missing",
            [name, found],
            message,
            "Spell it the same way in the " + FRAME_OR_FILE + " and the schema.",
        )
    if absent := [name for name in missing if name not in renames]:
        message = f"there is no column {listed(absent, 'or')}"
        advice = f"Add {'it' if len(absent) == 1 else 'them'} to the " + FRAME_OR_FILE
        advice += OTHER_ID if contract.id in absent else "."
        if nested := next((name for name in header.names[header.own :] if name.endswith(f".{absent[0]}")), None):
            option = flag("id", [nested]) if absent[0] == contract.id else flag("at", [nested[: -len(absent[0]) - 1]])
            advice = f"The file has {nested}. To read that, pass " + option + "."
        yield header.finding("column-missing", absent, message, advice)


def _index(header: Header, name: str) -> Finding:
    message = f"the first column, {quoted(name) if name else 'which has no name'}, looks like an index from pandas or R"
    drop = Worded("Save the file with index=False or row.names=FALSE", python="Drop it")
    advice = drop + ", or allow the column with " + flag("ignore", [name]) + "."
    return header.finding("column-unexpected", [name], message, advice)


def _unexpected(header: Header, names: Sequence[str], in_schema: bool, pinned: bool) -> Finding:
    shown = listed([name if name.strip() else "a column with no name" for name in names])
    message = f"{shown} {'is' if len(names) == 1 else 'are'} not in the schema"
    if pinned:
        fix = "add it to the schema's columns"
    else:
        fix = "allow it with " + flag("ignore", [names[0]]) + " or the schema's ignore" * in_schema
    return header.finding(
        "column-unexpected", names, message, "Code that reads by position would shift. Remove it, or " + fix + "."
    )
