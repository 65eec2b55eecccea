"""Finds the decision bands that no score can reach, since the first match wins."""

import math
import sys
from collections.abc import Iterator

from dotscore_cli.core.decision import Threshold
from dotscore_cli.core.links import link_of
from dotscore_cli.schema.bands import bands_of
from dotscore_cli.schema.types import Schema
from dotscore_cli.schema.wording import quoted


def hidden_bands(schema: Schema) -> Iterator[tuple[int, str]]:
    """Each one's index, and what to say of it. The final else is required, so it may go unused."""
    if (bands := bands_of(schema)) is None:
        return
    link = None if schema.link is None else link_of(schema.link)
    low, high = -sys.float_info.max, sys.float_info.max  # the scores that no band has taken yet
    for index, condition in enumerate(bands.conditions):
        threshold = Threshold.of(condition, link)
        inwards = math.inf if threshold.above else -math.inf
        edge = threshold.score if threshold.inclusive else math.nextafter(threshold.score, inwards)
        beyond = math.nextafter(edge, -inwards)
        if low > high or (edge > high if threshold.above else edge < low):
            why = "no score meets it" if math.isinf(edge) else "the bands above it match first. Put the strictest first"
            yield index, f"no row can reach the band {quoted(bands.labels[index])} ({condition}): {why}."
        elif threshold.above:
            high = beyond
        else:
            low = beyond
