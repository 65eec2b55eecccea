"""Holds each source to its schema: its names by the header's rules, and its numbers to the weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from msgspec import structs

from dotscore_cli.commands.check.sources.listing import (
    BIAS_KEYS,
    NAMES_ONLY,
    WEIGHT_KEYS,
    Listed,
    Listing,
    Rival,
    UnreadableError,
    Written,
    listing_at,
)
from dotscore_cli.commands.check.sources.specs import SourceSpec
from dotscore_cli.load.schema_file import SchemaFile
from dotscore_cli.schema.checksum import checksum_in, checksum_of, is_edited
from dotscore_cli.schema.contract import ColumnSpec, Contract
from dotscore_cli.schema.findings import Finding, Move
from dotscore_cli.schema.header import Header, match_header
from dotscore_cli.schema.names import Names, fold
from dotscore_cli.schema.types import Feature, Schema, Weight
from dotscore_cli.schema.wording import listed, plain, quoted

# The header's own advice is about data files and their flags.
ADVICE = {
    "column-order": "Put them in the order of {}, or change that too if the model has changed.",
    "column-missing": "Name every feature of {}, as it is spelled there.",
    "column-unexpected": "Code that reads by position would shift. Remove it, or list it under ignore in {}.",
    "column-duplicate": "Name each feature of {} once.",
}
BIAS = "the bias"
SINGLE_PRECISION, COARSEST = 1e-6, 0.01

Found = dict[Finding, Rival | None]


@dataclass(frozen=True)
class Sources:
    loaded: SchemaFile  # as it is written, since flags that are about data change no source
    specs: tuple[SourceSpec, ...]
    trust: bool = False

    def findings(self, header_only: bool) -> Found:
        found: Found = {}
        for spec in self.specs:
            file, line = spec.file, None
            try:
                found |= self._of_model(spec, header_only) if spec.is_model else self._of_text(spec)
                continue
            except UnreadableError as error:
                line, message, advice = error.line, str(error), error.advice
            except RecursionError:
                message, advice = "its values are nested too deeply, or made of themselves", "Write the list plainly."
            except OSError as error:
                (file, line), message = spec.listed_at or (file, None), f"{spec.file}: {error.strerror}"
                advice = "Correct the path." + " It is relative to the schema's folder." * bool(spec.listed_at)
            found[Finding("source-unreadable", file, line, (), message, (advice,))] = None
        return found

    def _of_model(self, spec: SourceSpec, header_only: bool) -> Found:
        Path(spec.file).open("rb").close()
        if header_only:
            return {}
        from dotscore_cli.commands.check.sources.model import ListedModel

        model = ListedModel(spec, self.loaded, self.trust)
        return self._of_names(spec.file, model.listing, ignore=()) or dict(model.findings())

    def _of_text(self, spec: SourceSpec) -> Found:
        schema, text = self.loaded.schema, spec.text()
        if spec.ending == "sql" and (checksum := checksum_in(text)):
            if checksum != checksum_of(schema):
                message = f"this query was exported from another version of {self.loaded.path}"
            elif is_edited(text):
                message = "this query has been edited since it was exported"
            else:
                return {}
            line = text.count("\n", 0, text.index(checksum)) + 1
            return {Finding("model-stale", spec.file, line, (), message, ("Run dotscore export again.",)): None}
        listing = _without_bias(_listing(spec, text, schema.names), schema)
        if listing.mislabels:
            return _mislabelled(spec.file, listing, schema)
        others = (*schema.ignore, *filter(None, [schema.id]))
        return self._of_names(spec.file, listing, others) or self._of_numbers(spec.file, listing)

    def _of_names(self, file: str, listing: Listing, ignore: tuple[str, ...]) -> Found:
        schema, entries, found = self.loaded.schema, listing.entries, Found()
        header = Header(file, listing.line, tuple(entry.name for entry in entries), listing.ordered)
        # A pinned column that is no feature may be absent, but not out of place.
        features = set(schema.names)
        due = [name for name in schema.columns or schema.names if name in features or header.lookup.find(name)]
        match = match_header(Contract(tuple(map(ColumnSpec, due)), ignore=ignore), header, by_name=False)
        for finding in match.findings:
            places = [each[-1] for name in finding.columns if (each := header.lookup.find(name))]
            line, rival = entries[min(places)].line if places else listing.line, None
            if finding.rule == "column-order" and match.layout and features.issuperset(finding.columns):
                places = [place for name, place in zip(due, match.layout.features, strict=True) if name in features]
                order = sorted(range(len(places)), key=places.__getitem__)
                rival = Rival("Read in this order", tuple(order), schema)
            found[replace(finding, line=line, advice=(ADVICE[finding.rule].format(self.loaded.path),))] = rival
        return found

    def _of_numbers(self, file: str, listing: Listing) -> Found:
        schema, names = self.loaded.schema, Names([entry.name for entry in listing.entries])
        beside = ((feature, listing.entries[names.find(feature.name)[0]]) for feature in schema.features)
        pairs = [pair for feature, entry in beside for pair in _weights_beside(feature, entry)]
        if not any(written.has_numbers for _, written, _ in pairs):
            return {}
        if listing.bias and not schema.layers:
            pairs.append((BIAS, listing.bias, schema.bias))
        digits = Fineness.of([number for _, written, _ in pairs for number in _numbers(written)])
        if not (wrong := [(name, written, due) for name, written, due in pairs if not digits.agree(written, due)]):
            return {}
        message = listed(
            [f"{name} has {_shown(written)} instead of {_due(due)}" for name, written, due in wrong], most=4
        )
        advice = f"Copy the weights from {self.loaded.path}. If these are no weights, end the source with .{NAMES_ONLY}"
        columns = tuple(name for name, _, _ in wrong if name in schema.names)
        finding = Finding(
            "model-stale", file, min(written.line for _, written, _ in wrong), columns, message, (advice,)
        )
        return {finding: _reweighted(schema, {name: written.number for name, written, _ in wrong})}


def _listing(spec: SourceSpec, text: str, features: Sequence[str]) -> Listing:
    if spec.ending in ("json", "toml", "yaml", "yml"):
        from dotscore_cli.commands.check.sources.configs import read_json, read_toml, read_yaml

        return listing_at({"json": read_json, "toml": read_toml}.get(spec.ending, read_yaml)(text), spec.part)
    if spec.ending == "sql":
        from dotscore_cli.commands.check.sources.sql import sql_listing

        return sql_listing(text, spec.part, features)
    if spec.ending in ("txt", "") and not spec.part:
        from dotscore_cli.commands.check.sources.code import text_listing

        return text_listing(text)
    if not spec.part:
        advice = f"Add the name of its list, as in {quoted(f'{Path(spec.file).name}:FEATURES')}."
        raise UnreadableError(None, "nothing says which list in this file holds the features", advice)
    if spec.ending in ("py", "pyi"):
        from dotscore_cli.commands.check.sources.python import python_listing

        return python_listing(text, spec.part)
    from dotscore_cli.commands.check.sources.code import code_listing

    return code_listing(spec.file, text, spec.part)


def _reweighted(schema: Schema, numbers: Mapping[str, object]) -> Rival | None:
    """None unless each is one number, for a feature that has one or for the bias."""
    known = {BIAS, *(feature.name for feature in schema.features if feature.weight is not None)}
    weights = {name: float(x) for name, x in numbers.items() if name in known and isinstance(x, Decimal)}
    if len(weights) < len(numbers) or schema.width > 1:
        return None
    features = tuple(structs.replace(x, weight=weights.get(x.name, x.weight)) for x in schema.features)
    rival = structs.replace(schema, features=features, bias=weights.get(BIAS, schema.bias))
    return Rival("With these weights", tuple(range(len(features))), rival)


def _without_bias(listing: Listing, schema: Schema) -> Listing:
    """A mapping of weights often holds the intercept too."""
    for entry in listing.entries:
        is_bias = fold(entry.name) in BIAS_KEYS and not Names(schema.names).find(entry.name)
        if is_bias and entry.beside and (number := entry.beside.first_of(WEIGHT_KEYS) or entry.beside).has_numbers:
            return replace(listing, entries=tuple(x for x in listing.entries if x is not entry), bias=number)
    return listing


def _mislabelled(file: str, listing: Listing, schema: Schema) -> Found:
    holds = {label.name: label.holds for label in listing.mislabels}
    moves = tuple(Move(place, name, holds[name]) for place, name in enumerate(schema.names, 1) if name in holds)
    message = f"the query gives {listed([f'{held} as {name}' for name, held in holds.items()])}"
    advice = "Give each feature its own name. If that column is no feature there, rename it in a step above."
    finding = Finding("column-order", file, listing.mislabels[0].line, tuple(holds), message, (advice,), moves)
    order = tuple(schema.names.index(holds.get(name, name)) for name in schema.names)
    return {finding: Rival("Read under these names", order, schema)}


def _weights_beside(feature: Feature, entry: Listed) -> Iterator[tuple[str, Written, Weight | None]]:
    """Each number that claims to be a weight of the feature, with what it should be."""
    if entry.beside is None:
        return
    written = entry.beside.first_of((*WEIGHT_KEYS, "estimate", "value", "categories")) or entry.beside
    if not isinstance(written.content, dict):
        if feature.weight is not None or written.has_numbers:
            yield feature.name, written, feature.weight
    elif feature.categories is not None:
        index, weights = feature.category_index, list(feature.category_weights.values())
        for key, number in written.content.items():
            yield from ((f"{feature.name}={key}", number, weights[slot]) for slot in index.matches(key)[:1])


def _numbers(written: Written) -> Sequence[object]:
    items = written.known().content
    return [item.known().number for item in items] if isinstance(items, tuple) else [written.number]


@dataclass(frozen=True)
class Fineness:
    """How finely a source writes its weights. Beside 0.123456, a 0.25 has lost its zeros, and was not rounded."""

    place: int  # the finest, as a power of ten
    significant: int  # the most

    @classmethod
    def of(cls, numbers: Sequence[object]) -> "Fineness":
        parts = [number.as_tuple() for number in numbers if isinstance(number, Decimal) and number.is_finite()]
        places, lengths = [int(each.exponent) for each in parts], [len(each.digits) for each in parts]
        return cls(min(places, default=0), max(lengths, default=1))

    def agree(self, written: Written, due: Weight | None) -> bool:
        numbers, weights = _numbers(written), due if isinstance(due, tuple) else () if due is None else (due,)
        return len(numbers) == len(weights) and all(map(self._close, numbers, weights))

    def _close(self, number: object, weight: float) -> bool:
        """Rounded to the decimals or to the significant digits, so long as that is close: 1 is not 1.4."""
        if not isinstance(number, Decimal) or not number.is_finite():
            return False
        place = max(self.place, number.adjusted() + 1 - self.significant)
        rounding = min(float(f"5.001e{place - 1}"), COARSEST * abs(weight))
        return abs(float(number) - weight) <= max(rounding, SINGLE_PRECISION * abs(weight))


def _shown(written: Written) -> str:
    return " ".join(str(number) if isinstance(number, Decimal) else "no number" for number in _numbers(written))


def _due(weight: Weight | None) -> str:
    if weight is None:
        return "no single weight"
    return " ".join(map(plain, weight)) if isinstance(weight, tuple) else plain(weight)
