"""The profile format as types: what a schema's healthy data looks like."""

import zlib
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta, json, structs

from dotscore_cli.schema.types import Feature, Part, Schema
from dotscore_cli.schema.wording import listed, plain

PROFILE_VERSION = 1
PROFILE_ENDING = ".profile.json"
# No quantile step holds fewer rows than this, so that none tells of a single row.
ROWS_PER_STEP = 10
FEWEST_ROWS = 30
# By custom, a population stability index above the first is worth a look, and one above the second is a shift.
NOTICEABLE, SHIFTED = 0.1, 0.25

Share = Annotated[float, Meta(ge=0, le=1)]
Quantile = tuple[Literal["<", "<="], float, Share]  # the share of all rows that are below, or up to, a value


class Distribution(Part, frozen=True):
    """One column: numbers have `quantiles`, and `bins` if their feature has; categories have `categories`."""

    name: str
    empty: Share
    quantiles: tuple[Quantile, ...] | None = None
    bins: dict[str, Share] | None = None
    categories: dict[str, Share] | None = None
    unlisted: Share = 0.0


class Profile(Part, frozen=True):
    dotscore_profile: Literal[1]
    rows: Annotated[int, Meta(ge=1)]
    sampled: Annotated[int, Meta(ge=1)]  # how many of the rows the shares were counted in
    weights: str  # a checksum, since other weights give the same rows other scores
    features: tuple[Distribution, ...]
    scores: tuple[Distribution, ...]

    def misfits(self, schema: Schema) -> Iterator[str]:
        """The ways in which this is a profile of other features. Their order, weights and bins may change."""
        ours = {column.name: column for column in self.features}
        if absent := [name for name in schema.names if name not in ours]:
            yield f"it lacks {listed(absent)}"
        names = set(schema.names)
        if extra := [name for name in ours if name not in names]:
            yield f"the schema lacks {listed(extra)}"
        if changed := [f.name for f in schema.features if f.name in ours and not _same_kind(f, ours[f.name])]:
            yield f"{listed(changed)} had another kind or other categories"


def _same_kind(feature: Feature, column: Distribution) -> bool:
    if feature.categories is None:
        return column.quantiles is not None
    return column.categories is not None and column.categories.keys() == set(feature.categories)


def bin_names(feature: Feature) -> list[str]:
    """A name for each bin and each special code, in the order of the feature's slots."""
    bounded = (feature.bins or ())[:-1]
    bins = [f"<{plain(b.below)}" if b.below is not None else f"<={plain(b.upto or 0)}" for b in bounded]
    return [*bins, "rest", *(f"={code}" for code in feature.special)]


def score_names(schema: Schema) -> list[str]:
    return [f"score_{name}" for name in schema.classes] or ["score"]


def weights_checksum(schema: Schema) -> str:
    by_name = sorted(schema.features, key=lambda feature: feature.name)
    features = [structs.replace(it, min=None, max=None, whole=False, reason=None, baseline=None) for it in by_name]
    terms = [structs.replace(term, group=None, reason=None, baseline=None) for term in schema.terms]
    return (
        f"{zlib.crc32(json.encode([features, schema.bias, schema.classes, schema.layers, *terms], order='sorted')):08x}"
    )
