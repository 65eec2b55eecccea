"""Puts what a feature's keys can say of a column there: `fill`, `center`, `bins`, `categories`, `special` and the like.

The weights are found by evaluating the trees, so it does not matter how an importer has built them.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import structs

from dotscore_cli.convert.fold.entries import Input, Weighed, as_weight, center_of, merged
from dotscore_cli.convert.trees import (
    FALSE,
    TRUE,
    Evaluator,
    Key,
    Scaled,
    first_past,
    rewritten,
    simplified,
)
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.schema.contract import ColumnSpec
from dotscore_cli.schema.expression import Call, Constant, Expression, Items, Name, Pairs, call, names_in, written
from dotscore_cli.schema.types import Bin, Feature, Term, Weight
from dotscore_cli.schema.wording import plain


def _is_gap_flag(node: Expression) -> bool:
    match node:
        case Call("is_empty", (Name(),)) | Call("==", (Call("is_empty", (Name(),)), Constant())):
            return True
    return False


class SlotValues:
    """What trees make of each slot of a category. One of thousands of indicators must not cost a pass over them all."""

    def __init__(self, feature: Feature) -> None:
        self._feature, self._evaluator = feature, Evaluator(feature)
        self._slots = {key: slot for slot, key in enumerate(feature.category_index.keys)}
        self._shapes: dict[tuple[Expression, str | None], Floats] = {}
        self.filled = self._evaluator.column.filled_slot

    def of(self, tree: Expression) -> tuple[Ints, Floats]:
        """Some slots, which end with those of an unknown and an empty cell. Any other has an unknown cell's value."""
        scaled, count, named = Scaled.of(tree), len(self._slots), dict[int, str]()

        def numbered(node: Expression) -> Expression | None:
            match node:
                case Call("==", (Name() as cell, Constant(str(key)))) if key in self._slots:
                    return call("==", cell, named.setdefault(self._slots[key], str(len(named))))
            return None

        # Trees that differ only in the categories that they name have one shape, which is evaluated once.
        shape = rewritten(scaled.core, numbered)
        if not self._only_tests(scaled.core):
            return np.arange(count + 2), self._evaluator.at(tree, np.arange(count + 2))
        fill = None if self._feature.fill is None else named.get(self.filled, "other")
        if (shape, fill) not in self._shapes:
            keys = (*named.values(), "spare")
            values = Evaluator(Feature(self._feature.name, categories=keys, fill=fill)).at(
                shape, np.arange(len(keys) + 2)
            )
            self._shapes[shape, fill] = np.delete(values, -3)
        return np.array([*named, count, count + 1]), (self._shapes[shape, fill] - scaled.center) / scaled.scale

    def _only_tests(self, node: Expression) -> bool:
        match node:
            case Call("==", (Name(), Constant(key))):
                return key in self._slots
            case Call("if", branches):
                return all(map(self._only_tests, branches))
        return isinstance(node, Constant) or _is_gap_flag(node)


class ColumnFold:
    """The entries that read one column alone, as its feature, a constant, and whatever is left for terms."""

    def __init__(self, column: Input, fill: Key | None, entries: list[Weighed], zero: Floats, shared: bool) -> None:
        """`shared` says that a term reads the column along with others."""
        self.left: list[Weighed] = []
        self.terms: list[Term] = []
        self.constant = self._zero = zero
        self._input = column
        self._cell, text = Name(column.name), fill if fill is None or isinstance(fill, str) else plain(fill)
        self.feature = Feature(column.name, categories=column.categories, fill=text, min=column.min, max=column.max)
        if column.categories is None:
            self.feature = structs.replace(self.feature, whole=column.whole)
            self._number(entries, shared)
        else:
            self._category(entries, column.lenient, shared)

    def _category(self, entries: list[Weighed], lenient: bool, shared: bool) -> None:
        by_slot, keys = SlotValues(self.feature), self.feature.category_index.keys
        table, rest, taken = np.tile(self._zero, (len(keys) + 2, 1)), self._zero, False
        for entry in entries:
            slots, values = by_slot.of(entry.tree)
            has_value, is_alone = np.isfinite(values), len(entries) == 1 and not shared and self.feature.fill is None
            # Where nothing else reads the column, a category with no value can be left unlisted.
            can_unlist = is_alone and has_value[:-2].any() and not (lenient and has_value[-2])
            if not has_value[:-2].all() and not can_unlist:
                self._leave(entry)
                continue
            # What every category gets alike is added once, at the end.
            common, taken = values[-2] if len(slots) < len(table) else 0.0, True
            table[slots] += np.outer(values - common, entry.weight)
            if _is_gap_flag(Scaled.of(entry.tree).core):
                self.constant = self.constant + common * entry.weight
            else:
                rest = rest + common * entry.weight
        table += rest
        unknown = as_weight(table[-2]) if lenient and np.isfinite(table[-2]).all() else None
        if not taken and (shared or self.left):
            self.feature = structs.replace(self.feature, unknown=0.0 if lenient else None)
            return
        weights = {key: as_weight(row) for key, row in zip(keys, table, strict=False) if np.isfinite(row).all()}
        filled = by_slot.filled
        missing = self._missing(table[-1], None if self.feature.fill is None else table[filled]) if taken else None
        self.feature = structs.replace(self.feature, categories=weights, unknown=unknown, missing=missing)

    def _number(self, entries: list[Weighed], shared: bool) -> None:
        if len(entries) == 1 and (scaled := Scaled.of(entries[0].tree)).core == self._cell:  # as most are
            self._weigh([(scaled, entries[0].weight)])
            return
        evaluator = Evaluator(self.feature)
        shapes = [(entry, *self._ordinary(entry.tree)) for entry in entries]
        edges = [self._edges(tree, evaluator) for _, tree, _ in shapes]
        is_linear = [Scaled.of(tree).core == self._cell for _, tree, _ in shapes]
        curved = [
            not linear and cuts is None and it[0].weight.any()
            for it, linear, cuts in zip(shapes, is_linear, edges, strict=True)
        ]
        # A term takes a special code for an empty cell, so only a column that no term reads can have any.
        varies = (
            np.isfinite(evaluator.at(tree, _one_in_each(sorted(cuts)))).sum() > 1
            for (_, tree, _), cuts in zip(shapes, edges, strict=True)
            if cuts
        )
        is_read = shared or any(curved) or (any(is_linear) and any(varies))
        linear, stepped, taken, codes = [], [], [], set[float]()
        for (entry, tree, its_codes), its_edges, straight in zip(shapes, edges, is_linear, strict=True):
            if (its_edges is None and not straight) or (its_codes and is_read):
                self._leave(entry)
                continue
            if straight:
                linear.append((Scaled.of(tree), entry.weight))
            elif isinstance(tree, Constant) and not self._input.binned:
                self.constant = self.constant + float(tree.value) * entry.weight
            else:
                stepped.append((Weighed(tree, entry.weight), its_edges or set()))
            taken.append(entry)
            codes |= its_codes
        if not taken and (shared or self.left):
            return
        bare, cuts = self.feature, sorted({edge for _, its_edges in stepped for edge in its_edges})
        bins = self._bins([entry for entry, _ in stepped], cuts, codes, evaluator) if stepped else None
        if bins and len(bins) == 1 and (linear or not (self._input.binned or np.any(bins[0].weight))):
            self.constant, bins = self.constant + bins[0].weight, None
        if linear or not bins:
            self._weigh(linear or [(Scaled(self._cell), self._zero)])
        fill = math.nan if self.feature.fill is None else float(self.feature.fill)
        empty, at_fill, *coded = self._total(taken, np.array([np.nan, fill, *sorted(codes)]), evaluator) - self.constant
        missing = self._missing(empty, None if self.feature.fill is None else at_fill) if taken else None
        valued = {code: row for code, row in zip(sorted(codes), coded, strict=True) if np.isfinite(row).all()}
        special, column = {plain(code): as_weight(row) for code, row in valued.items()}, ColumnSpec.of(self.feature)
        if (
            bins == ()
            or any(column.low <= code <= column.high for code in codes - valued.keys())
            or not (self.feature.fill is None or np.isfinite([empty, at_fill]).all())
        ):  # a feature's keys cannot refuse just those cells
            self.feature, self.constant = bare, self._zero
            self.left = [entry for entry in entries if entry.weight.any()]
            return
        if bins and linear:
            nothing = None if missing is None or self.feature.fill is not None else 0.0
            self.terms.append(Term(value=written(self._cell), bins=bins, missing=nothing, group=self.feature.name))
        self.feature = structs.replace(self.feature, bins=None if linear else bins, missing=missing, special=special)

    def _leave(self, entry: Weighed) -> None:
        if entry.weight.any():
            self.left.append(entry)

    def _ordinary(self, tree: Expression) -> tuple[Expression, set[float]]:
        """The tree for a cell that is neither empty nor a code, and the codes: numbers that it tests for equality."""
        codes: set[float] = set()

        def change(node: Expression) -> Expression | None:
            if not isinstance(node, Call):
                return None
            match Call(node.function, tuple(simplified(rewritten(each, change)) for each in node.arguments)):
                case Call("is_empty", (inner,)) if Scaled.of(inner).core == self._cell:
                    return FALSE
                case Call("==" | "!=" as symbol, (Name(), Constant(float(code)))):
                    codes.add(code)
                    return FALSE if symbol == "==" else TRUE
                case Call("in", (Name(), Items(keys))):
                    codes.update(float(key.value) for key in keys)
                    return FALSE
                case Call("lookup", (Pairs(keys), Name(), default)):
                    codes.update(float(key.value) for key in keys)
                    return default
                case other:
                    return other

        return simplified(rewritten(tree, change)), codes

    def _edges(self, tree: Expression, evaluator: Evaluator) -> set[float] | None:
        """The first number of each step after the first, if the tree is made of steps."""
        edges: set[float | None] = set()

        def change(node: Expression) -> Expression | None:
            match node:
                case Call("<" | "<=" | ">" | ">=" as symbol, (Name(), Constant(float(bound)))):
                    edges.add(bound if symbol in ("<", ">=") else math.nextafter(bound, math.inf))
                case Call("<" | "<=" | ">" | ">=", (side, Constant()) | (Constant(), side)) if (
                    Scaled.of(side).core == self._cell
                ):
                    edges.add(first_past(lambda cells: evaluator.at(node, cells) == 1))
                case _:
                    return None
            return FALSE

        if names_in(rewritten(tree, change)):
            return None
        return {edge for edge in edges if edge is not None}

    def _bins(
        self, entries: Sequence[Weighed], edges: Sequence[float], codes: set[float], evaluator: Evaluator
    ) -> tuple[Bin, ...]:
        """Steps with no value narrow the range if they lie at its ends. Elsewhere they leave no bins at all."""
        totals = self._total(entries, _one_in_each(edges), evaluator)
        spans = zip(pairwise([-math.inf, *edges, math.inf]), totals, strict=True)
        steps = [(span[0], row) for span, row in spans if np.isfinite(row).all() or self._has_cells(*span, codes)]
        valued = [place for place, (_, row) in enumerate(steps) if np.isfinite(row).all()]
        if not valued or valued[-1] - valued[0] >= len(valued):
            return ()
        column = ColumnSpec.of(self.feature)
        if valued[0] and (low := steps[valued[0]][0]) > column.low:
            self.feature = structs.replace(self.feature, min=low)
        if valued[-1] + 1 < len(steps) and (high := math.nextafter(steps[valued[-1] + 1][0], -math.inf)) < column.high:
            self.feature = structs.replace(self.feature, max=high)
        *bounded, last = (as_weight(steps[place][1]) for place in valued)
        bins = []
        for weight, edge in zip(bounded, (steps[place][0] for place in valued[1:]), strict=True):
            upto = math.nextafter(edge, -math.inf)
            bins.append(Bin(weight, below=edge) if len(plain(edge)) <= len(plain(upto)) + 2 else Bin(weight, upto=upto))
        return (*bins, Bin(last))

    def _has_cells(self, start: float, end: float, codes: set[float]) -> bool:
        """Whether a cell that is no code can lie from `start` to just below `end`."""
        if self._input.whole and math.isfinite(end - start):
            return math.ceil(end) - math.ceil(start) > sum(start <= code < end and code % 1 == 0 for code in codes)
        return start not in codes or math.nextafter(start, math.inf) < end

    def _weigh(self, linear: Sequence[tuple[Scaled, Floats]]) -> None:
        scaled, weight, constant = merged(linear)
        self.constant = self.constant + constant
        self.feature = structs.replace(
            self.feature, weight=as_weight(weight), center=center_of(scaled), scale=scaled.scale
        )

    def _total(self, entries: Sequence[Weighed], cells: Floats, evaluator: Evaluator) -> Floats:
        with np.errstate(all="ignore"):
            parts = (np.outer(evaluator.at(entry.tree, cells), entry.weight) for entry in entries)
            return sum(parts, np.tile(self._zero, (len(cells), 1)))

    @staticmethod
    def _missing(empty: Floats, at_fill: Floats | None) -> Weight | None:
        if at_fill is None:
            return as_weight(empty) if np.isfinite(empty).all() else None
        return as_weight(empty - at_fill) if (empty != at_fill).any() else None


def _one_in_each(edges: Sequence[float]) -> Floats:
    return np.array([math.nextafter(edges[0], -math.inf), *edges] if edges else [0.0])
