"""Writes the entries that no feature can hold as terms, with whole splines, and steps for the parts that they share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from msgspec import structs

from dotscore_cli.convert.fold.entries import Weighed, as_weight, center_of, merged
from dotscore_cli.convert.trees import (
    FALSE,
    Scaled,
    simplified,
)
from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Name, Pairs, call, names_in, walk, written
from dotscore_cli.schema.types import Term

LONG = 40  # characters, from which a part that several terms share becomes a step


def terms_of(
    entries: Sequence[Weighed], names: Mapping[Expression, str], taken: set[str], titles: set[str]
) -> tuple[list[Term], Any]:
    """The steps and then the weighted terms, and a constant."""
    alike: dict[Expression, list[tuple[Scaled, Floats]]] = {}
    groups: dict[Expression, str | None] = {}
    for entry in _with_whole_splines(entries):
        scaled = Scaled.of(entry.tree)
        alike.setdefault(scaled.core, []).append((scaled, entry.weight))
        groups.setdefault(scaled.core, entry.group)
    steps = StepNames(list(alike), names, taken)
    terms, constants = [], []
    for core, parts in alike.items():
        (scaled, weight, constant), value = merged(parts), written(steps.hoisted(core, whole=False))
        group = None if groups[core] == value and value not in taken else groups[core]
        term = Term(value=value, weight=as_weight(weight), center=center_of(scaled), scale=scaled.scale, group=group)
        terms.append(structs.replace(term, name=f"{value} again") if value in titles else term)
        constants.append(constant)
    return [*steps.terms, *terms], sum(constants)


def _with_whole_splines(entries: Sequence[Weighed]) -> Iterator[Weighed]:
    """A spline is linear in its numbers, so those of a basis add up to one spline for each output."""
    sums: dict[tuple[Call, Expression, str | None], Floats] = {}
    for entry in entries:
        scaled, unless = Scaled.of(entry.tree), cast(Expression, FALSE)
        match scaled:
            case Scaled(Call("if", (test, Constant(0.0), otherwise)), center=0.0):
                scaled, unless = replace(scaled, core=otherwise), test
        match scaled:
            case Scaled(Call("spline", (x, Pairs(knots, numbers)))):
                shape = Call("spline", (x, Pairs(knots, ())))
            case Scaled(Call("bspline", (x, knots_, Items(items)))):
                shape, numbers = (
                    Call("bspline", (x, knots_, Constant(len(items)))),
                    tuple(float(i.value) for i in items),
                )
            case _:
                yield entry
                continue
        # Numbers that are all 1 make a spline that is 1 everywhere, so a center comes off each.
        part = np.outer(entry.weight, (np.array(numbers) - scaled.center) / scaled.scale)
        sums[shape, unless, entry.group] = sums.get((shape, unless, entry.group), 0) + part
    for (shape, unless, group), by_output in sums.items():
        for weight, row in zip(np.eye(len(by_output)), (by_output + 0.0).tolist(), strict=True):
            *kept, last = shape.arguments
            given = replace(last, numbers=tuple(row)) if isinstance(last, Pairs) else Items(tuple(map(Constant, row)))
            if any(row):
                yield Weighed(simplified(call("if", unless, 0, Call(shape.function, (*kept, given)))), weight, group)


def _stem(node: Expression) -> str:
    names = names_in(node)
    if isinstance(Scaled.of(node).core, Name):
        return f"{names[0]}_scaled"
    return f"{'_'.join(names)}_step" if len(names) <= 2 else "step"


class StepNames:
    """Makes an earlier term of each long part that is used again, or that the model has a name for."""

    def __init__(self, trees: Sequence[Expression], names: Mapping[Expression, str], taken: set[str]) -> None:
        self.terms: list[Term] = []
        self._names, self._taken, self._made = names, set(taken), dict[Expression, Name]()
        distinct = {node for tree in trees for node in walk(tree) if isinstance(node, Call)}
        self._uses = Counter(argument for node in distinct for argument in node.arguments)

    def hoisted(self, node: Expression, whole: bool = True) -> Expression:
        """Unless `whole`, only the node's parts become steps."""
        if not isinstance(node, Call) or (whole and node in self._made):
            return self._made.get(node, node)
        tidied = Call(node.function, tuple(map(self.hoisted, node.arguments)))
        if not whole or (node not in self._names and self._uses[node] < 2) or len(value := written(tidied)) < LONG:
            return tidied
        stem = self._names.get(node) or _stem(node)
        name = next(
            name for n in range(1, len(self._taken) + 2) if (name := stem + f"_{n}" * (n > 1)) not in self._taken
        )
        self._taken.add(name)
        self.terms.append(Term(name=name, value=value))
        return self._made.setdefault(node, Name(name))
