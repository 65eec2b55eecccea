"""Finds and loads a schema's profile."""

import os
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from dotscore_cli.load.yaml_tree import MAX_SIZE
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.profile import PROFILE_ENDING, PROFILE_VERSION, Profile
from dotscore_cli.schema.types import Schema

# A feature's quantiles take several times the room of its line in the schema.
MAX_PROFILE_SIZE = 4 * MAX_SIZE
AGAIN = "Make it again from healthy data, with dotscore profile SCHEMA DATA."


class ProfileFile(NamedTuple):
    path: str
    profile: Profile


class Versioned(msgspec.Struct):
    dotscore_profile: int


def usual_path(schema_path: str) -> str:
    return str(Path(schema_path).with_suffix(PROFILE_ENDING))


def find_profile(schema: Schema, schema_path: str, named: str | ProfileFile | None) -> ProfileFile | None:
    """The profile that is `named`, or else the one beside the schema, if there is one."""
    if named is None:
        named = usual_path(schema_path)
        if not os.path.lexists(named):
            return None
    found = named if isinstance(named, ProfileFile) else read_profile(named)
    if misfits := list(found.profile.misfits(schema)):
        raise DotscoreError(f"{found.path} is a profile of other features: {'; '.join(misfits)}. {AGAIN}")
    return found


def read_profile(path: str) -> ProfileFile:
    with Path(path).open("rb") as file:
        content = file.read(MAX_PROFILE_SIZE + 1)
    if len(content) > MAX_PROFILE_SIZE:
        raise DotscoreError(f"{path}: the file is over {MAX_PROFILE_SIZE >> 20} MiB, the limit for a profile.")
    try:
        text = content.decode("utf-8-sig")
        if (version := msgspec.json.decode(text, type=Versioned).dotscore_profile) > PROFILE_VERSION:
            problem = f"this profile has format version {version}, which is newer than this dotscore reads"
            raise DotscoreError(f"{path}: {problem} ({PROFILE_VERSION}). Upgrade dotscore.")
        profile = msgspec.json.decode(text, type=Profile)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DotscoreError(f"{path}: this is not a readable profile ({error}). {AGAIN}") from error
    for column in (*profile.features, *profile.scores):
        if any(a[1] > b[1] or a[2] > b[2] for a, b in pairwise(column.quantiles or ())):
            raise DotscoreError(f"{path}: the quantiles of {column.name} do not rise. {AGAIN}")
    return ProfileFile(path, profile)
