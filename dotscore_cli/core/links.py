"""Links, which turn scores into probabilities or predictions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from dotscore_cli.core.arrays import Floats
from dotscore_cli.schema import types


def sigmoid(score: Floats) -> Floats:
    small = np.exp(-np.abs(score))  # never overflows, as exp(-score) would, and is at most 1
    probability: Floats = np.maximum(score >= 0, small) / (1 + small)
    return probability


def logit(probability: Floats) -> Floats:
    log_odds: Floats = np.log(probability) - np.log1p(-probability)
    return log_odds


def softmax(scores: Floats) -> Floats:
    shifted = np.exp(scores - scores.max(axis=1, keepdims=True))
    probabilities: Floats = shifted / shifted.sum(axis=1, keepdims=True)
    return probabilities


@dataclass(frozen=True)
class LogOdds:
    """A probability's log-odds as a line in the score: `at_origin + slope × (score − origin)`."""

    slope: float = 1.0
    origin: float = 0.0
    at_origin: float = 0.0

    def score_at(self, probability: float) -> float:
        if 0 < probability < 1:
            log_odds = math.log(probability / (1 - probability))
        else:
            log_odds = math.inf if probability else -math.inf
        return self.origin + (log_odds - self.at_origin) / self.slope


@dataclass(frozen=True)
class Link:
    name: str
    column: str
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]  # for softmax, up to a constant in each row
    log_odds: LogOdds | None = None


LINKS = {
    "sigmoid": Link("sigmoid", "probability", sigmoid, logit, LogOdds()),
    "softmax": Link("softmax", "probability", softmax, np.log),
    "exp": Link("exp", "prediction", np.exp, np.log),
}


def link_of(link: types.Link) -> Link:
    if isinstance(link, str):
        return LINKS[link]
    # The bad outcome's probability, 1 / (1 + odds × 2^((score − points) / pdo)), is a sigmoid too.
    line = LogOdds(slope=-math.log(2) / link.pdo, origin=link.points, at_origin=-math.log(link.odds))
    return Link("of the bad outcome", "probability", partial(_along, line), partial(_back, line), line)


def _along(line: LogOdds, score: Floats) -> Floats:
    return sigmoid(line.at_origin + line.slope * (score - line.origin))


def _back(line: LogOdds, probability: Floats) -> Floats:
    return line.origin + (logit(probability) - line.at_origin) / line.slope
