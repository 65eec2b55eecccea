"""dotscore: score rows against a schema, explain each score, and fail when the column order drifts."""

__version__ = "0.3.0"
__all__ = [
    "DataProfile",
    "DotscoreError",
    "DriftError",
    "Finding",
    "Findings",
    "GateResult",
    "Schema",
    "Tables",
    "Verification",
    "audit",
    "check",
    "contribution_table",
    "diff",
    "explain",
    "export",
    "from_sklearn",
    "from_statsmodels",
    "load_schema",
    "profile",
    "save_schema",
    "score",
    "verify",
]


def __getattr__(name: str) -> object:
    """Loads the API on first use, since the command starts without NumPy and pyarrow. The stub gives its types."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return globals().setdefault(name, getattr(import_module(f"{__name__}.api"), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
