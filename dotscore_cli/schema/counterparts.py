"""Which feature or term of a retrained schema stands for which of the old one's."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from dotscore_cli.schema.expression import written
from dotscore_cli.schema.names import fold
from dotscore_cli.schema.parse import parse
from dotscore_cli.schema.types import Feature, Term

Item = TypeVar("Item")
NUMBER = re.compile(r"[-+\s]*(?<![\w.])\d[\d.]*(e[-+]?\d+)?")
# The ways in which one item is another, surest first. A term's knots and constants move with each training.
LIKENESSES: dict[type, tuple[Callable[[Any], object], ...]] = {
    Feature: (lambda feature: fold(feature.name),),
    Term: (lambda term: written(parse(term.value)), lambda term: term.title, lambda term: NUMBER.sub("", term.value)),
    str: (lambda text: text,),
}


def counterparts(old: Sequence[Item], new: Sequence[Item]) -> list[int | None]:
    """For each new item, the place of the old one that it replaces. Items with no name go by their own place."""
    found: list[int | None] = [None] * len(new)
    for likeness in LIKENESSES.get(type(new[0]), (lambda _: None,)) if new else ():
        free: dict[object, list[int]] = {}
        for place in sorted(set(range(len(old))).difference(found), reverse=True):
            free.setdefault(likeness(old[place]), []).append(place)
        for index, item in enumerate(new):
            if found[index] is None and (places := free.get(likeness(item))):
                found[index] = places.pop()
    return found
