"""Words the finding about a log that differs from its schema."""

from collections.abc import Iterator

from dotscore_cli.core.causes.diagnosis import Diagnosis
from dotscore_cli.core.verify.mismatch import Mismatch
from dotscore_cli.schema.findings import Cause, Finding
from dotscore_cli.schema.wording import counted, listed

UNKNOWN = (
    "No known kind of bug reproduces the log. Features that were rounded before they were logged can do this; "
    "if that is all, allow for it with --tolerance."
)


def mismatch_finding(file: str, mismatch: Mismatch, found: Diagnosis | None, in_stretch: bool) -> Finding:
    parts = list(mismatch.contributions)
    if not mismatch.differing:
        message = f"the logged contributions of {listed(parts)} differ, though each {mismatch.holding} agrees"
        advice = "Look at the names under which production logs them, and at what it measures them from."
        cause = Cause("unknown", tuple(parts))
        return Finding("score-mismatch", file, None, tuple(parts), message, (*_parts(mismatch), advice), cause=cause)
    plural = "probabilities" if mismatch.holding == "probability" else None
    verb = "differs" if mismatch.differing == 1 else "differ"
    message = f"{mismatch.differing:,} of {counted(mismatch.rows, mismatch.holding, plural)} {verb} from the schema's"
    if found:
        message += f": production {found.suspect.does}"
    cause = found.suspect.cause if found else Cause("unknown")
    lines = (*_sizes(mismatch), *_stretch(mismatch), *_parts(mismatch), *_proof(mismatch, found, in_stretch))
    line = mismatch.first.line if mismatch.first else None
    return Finding("score-mismatch", file, line, cause.features or tuple(mismatch.columns), message, lines, cause=cause)


def _sizes(mismatch: Mismatch) -> Iterator[str]:
    if mismatch.largest is not None and mismatch.mean is not None:
        flips = mismatch.flips
        flipped = "" if flips is None else f", and {counted(flips, 'decision')} {'flips' if flips == 1 else 'flip'}"
        yield f"The gap is up to {mismatch.largest:.3g}, and {mismatch.mean:.3g} on average{flipped}."
    if mismatch.unlogged:
        yield f"In {counted(mismatch.unlogged, 'row')}, the logged cell is empty or holds no {mismatch.holding}."


def _stretch(mismatch: Mismatch) -> Iterator[str]:
    if start := mismatch.starts:
        yield f"The mismatch starts at {start}: the {start.before:,} rows before it agree."
    if stop := mismatch.stops:
        yield f"The mismatch ends at {stop}: the {mismatch.rows - 1 - stop.before:,} rows after it agree."


def _parts(mismatch: Mismatch) -> Iterator[str]:
    if mismatch.contributions:
        counts = [f"{name} ({counted(count, 'row')})" for name, count in mismatch.contributions.items()]
        yield f"Logged contributions differ for {listed(counts)}."


def _proof(mismatch: Mismatch, found: Diagnosis | None, in_stretch: bool) -> Iterator[str]:
    if found is None:
        yield UNKNOWN if mismatch.differing > mismatch.unlogged else "Look at what production logs for these rows."
        return
    tried = counted(found.tried, "row") + (" in that stretch" if in_stretch else "")
    yield f"That reproduces the log in all {tried}{'' if found.tried == mismatch.rows else ' that it was tried on'}."
    if found.rivals:
        yield f"It fits equally well that production {listed([rival.does for rival in found.rivals], 'or', most=6)}."
