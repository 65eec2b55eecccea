"""Describes how a header's order differs from the schema's, as one finding."""

from collections.abc import Sequence

from dotscore_cli.schema.findings import Finding, Move
from dotscore_cli.schema.wording import counted, listed

ADVICE = "Put the columns back in order, or pass --by-name to match them by name."


def order_finding(
    file: str, line: int | None, declared: Sequence[str], expected: Sequence[str], found: Sequence[str]
) -> Finding:
    """`expected` and `found` order the same names, which are those of `declared` that the file holds."""
    position = {name: index for index, name in enumerate(declared, 1)}
    moves = tuple(
        Move(position[ours], ours, theirs) for ours, theirs in zip(expected, found, strict=True) if ours != theirs
    )
    columns = tuple(move.expected for move in moves)
    return Finding("column-order", file, line, columns, _describe(moves, expected, found), (ADVICE,), moves)


def _describe(moves: Sequence[Move], expected: Sequence[str], found: Sequence[str]) -> str:
    ours, theirs = [move.expected for move in moves], [move.found for move in moves]
    if len(moves) == 2:
        return f"{listed(ours)} have changed places"
    if list(found) == list(reversed(expected)):
        return "the columns are in reverse order"
    for moved, rest in ((ours[0], ours[1:]), (ours[-1], ours[:-1])):
        if [name for name in expected if name != moved] == [name for name in found if name != moved]:
            side, neighbour = ("after", rest[-1]) if moved == theirs[-1] else ("before", rest[0])
            return f"{moved} has moved, and now stands {side} {neighbour}"
    if list(found) in (sorted(found), sorted(found, key=str.casefold)):
        return "the columns are sorted by name"
    return f"{counted(len(moves), 'column')} are out of place: {listed(ours)}"
