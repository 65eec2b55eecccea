"""`dotscore profile`: what healthy data looks like, and which of its columns look alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
from msgspec import json, structs

from dotscore_cli.commands.profile.likeness import MOST_COMPARED, Likeness
from dotscore_cli.commands.profile.quantiles import quantiles_of, rounded_share
from dotscore_cli.commands.profile.sampled_cells import CellSample
from dotscore_cli.commands.score.run import Run
from dotscore_cli.core.arrays import Floats, Ints
from dotscore_cli.core.model import Model
from dotscore_cli.core.values import Values
from dotscore_cli.load.buffers import as_text
from dotscore_cli.render.escape import UNPRINTABLE
from dotscore_cli.scan.plan import Rows
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.profile import FEWEST_ROWS, Distribution, Profile, bin_names, score_names, weights_checksum
from dotscore_cli.schema.wording import counted


@dataclass(frozen=True)
class Profiled:
    profile: Profile
    alike: list[tuple[str, str]]  # the first few of the pairs whose swap a file of this size would not show
    alike_count: int
    compared: int  # how many features were compared with each other

    def notes(self, place: str = "") -> Iterator[str]:
        features = len(self.profile.features)
        yield f"Profiled {counted(features, 'feature')} over {counted(self.profile.rows, 'row')}{place}."
        if self.compared < features:
            yield f"Only the first {self.compared:,} were compared with each other."
        if self.alike_count:
            yield f"{counted(self.alike_count, 'pair')} may be too alike to tell apart in a file of this size:"
            for first, pairs in groupby(self.alike, key=lambda pair: pair[0]):
                yield f"  {first} and {' or '.join(second for _, second in pairs)}"
            if more := self.alike_count - len(self.alike):
                yield f"  and {more:,} more"
            yield "dotscore verify finds a swap of these, from a log of production's scores."


def profile(run: Run, most_pairs: int = 200) -> Profiled:
    schema, sample = run.model.schema, CellSample(run.model)

    def text(rows: Rows, index: int, taken: Ints) -> pa.Array:
        return as_text(rows.texts[run.category_columns[index]].take(taken))

    for rows in run.rows(run.category_columns.values()):
        sample.add(rows, np.arange(len(rows)), rows.scored.scores, partial(text, rows))
    if sample.rows < FEWEST_ROWS:
        problem = f"{run.scan.data.name} has {counted(sample.rows, 'good row')}, too few to profile"
        raise DotscoreError(f"{problem}. Give at least {FEWEST_ROWS}, and some hundreds if you can.")
    columns = sample.columns()
    made = profile_of(run.model, columns.values, columns.scores, sample.rows)

    likeness, names = Likeness(made, columns), schema.names[:MOST_COMPARED]
    distances = likeness.between(range(len(names)))
    pairs = np.argwhere(np.triu(np.minimum(distances, distances.T) <= likeness.sizes.surely_apart, 1))
    return Profiled(made, [(names[a], names[b]) for a, b in pairs[:most_pairs]], len(pairs), len(names))


def profile_of(model: Model, values: Values, scores: Floats, rows: int) -> Profile:
    """From a sample of so many `rows`."""
    features = tuple(_distribution(model, values, index) for index in range(len(model.schema.features)))
    outputs = tuple(map(_of_numbers, score_names(model.schema), scores.T))
    return Profile(1, rows, len(values), weights_checksum(model.schema), features, outputs)


def _distribution(model: Model, values: Values, index: int) -> Distribution:
    feature = model.schema.features[index]

    def shares(slots: Ints, count: int) -> list[float]:
        counts = np.bincount(slots, minlength=count)
        return [rounded_share(count, len(slots)) for count in counts.tolist()]

    if feature.categories is not None:
        *listed, unlisted, empty = shares(values[index], len(feature.categories) + 2)
        categories = dict(zip(feature.categories, listed, strict=True))
        return Distribution(feature.name, empty, categories=categories, unlisted=unlisted)
    numbers, bins = values[index], None
    if feature.bins:
        names = bin_names(feature)
        bins = dict(zip(names, shares(model.terms[index].slots(numbers), len(names)), strict=False))
    return _of_numbers(feature.name, numbers, bins)


def _of_numbers(name: str, numbers: Floats, bins: dict[str, float] | None = None) -> Distribution:
    return Distribution(name, rounded_share(int(np.isnan(numbers).sum()), len(numbers)), quantiles_of(numbers), bins)


def profile_json(profile: Profile) -> str:
    def text(value: object) -> str:
        if isinstance(value, tuple):
            return "[\n" + ",\n".join(f"    {text(column)}" for column in value) + "\n  ]"
        return UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.encode(value).decode())

    return "{\n" + ",\n".join(f'  "{key}": {text(value)}' for key, value in structs.asdict(profile).items()) + "\n}\n"
