"""dotscore: score rows against a schema, explain each score, and fail when the column order drifts."""

__version__ = "0.1.0"
