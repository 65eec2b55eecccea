"""Reads two versions of a schema, each from a file or from git as `REF:path`."""

import subprocess
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dotscore_cli.load.schema_file import SchemaFile, parse_schema, read_schema
from dotscore_cli.load.yaml_tree import MAX_SIZE
from dotscore_cli.schema.errors import DotscoreError
from dotscore_cli.schema.wording import quoted

ENDINGS = (".yaml", ".yml", ".json")


def read_revisions(old: str | SchemaFile, new: str | SchemaFile) -> tuple[SchemaFile | None, SchemaFile]:
    """The old one is None if the schema is certainly new."""
    before, after = (_read(each) if isinstance(each, str) else each for each in (old, new))
    if after is None:
        raise DotscoreError(f"{new}: there is no such file in that revision.")
    if before is None and (doubt := _doubt(str(old), after)):
        raise DotscoreError(f"{old}: there is no such file in that revision. {doubt}")
    return before, after


def _in_git(name: str) -> bool:
    return ":" in name and not Path(name).drive and not Path(name).exists()


def _read(name: str) -> SchemaFile | None:
    """None if the revision exists, and has no such file."""
    if not _in_git(name):
        return read_schema(name)
    revision = name.partition(":")[0]
    if blob := _object(name):
        with subprocess.Popen(
            ["git", "cat-file", "blob", blob], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as git:
            content = git.stdout.read(MAX_SIZE + 1) if git.stdout else b""
        if git.returncode and len(content) <= MAX_SIZE:
            raise DotscoreError(f"{name}: git cannot read this as a file.")
        return parse_schema(name, content)
    if revision and not _object(f"{revision}^{{tree}}"):
        advice = "In CI, fetch it first: a shallow clone holds only one commit."
        raise DotscoreError(f"{name}: git knows no revision {quoted(revision)}. {advice}")
    return None


def _doubt(old: str, new: SchemaFile) -> str | None:
    """Why `old`, which git lacks, may be a slip. It must name the new file, which the revision has nowhere."""
    revision, root = old.partition(":")[0], Path(_git("rev-parse", "--show-toplevel").stdout.strip()).resolve()
    listing = ("ls-tree", "-rz", "--name-only", "--end-of-options", revision) if revision else ("ls-files", "-z")
    done, path = _git("-C", str(root), *listing), _from_root(new.path, root)
    if done.returncode or path is None:
        return f"A schema counts as new only if it is in the repository, and {new.path} is not."
    files = done.stdout.split("\0")
    if outer := {str(folder) for folder in path.parents}.intersection(files):
        return f"There, {outer.pop()} is a link or a submodule. Run diff from inside it."
    for file in [str(path)] if str(path) in files else (file for file in files if file.lower().endswith(ENDINGS)):
        if file.casefold() == str(path).casefold() or _has_moved(revision, file, root, new):
            return f"Did you mean {revision}:{file}?" if _object(f"{revision}:{file}") else "Finish the merge first."
    if _from_root(old, root) != path:
        return f"If the schema is new, give its own path: {revision}:{path}."
    return None


def _from_root(name: str, root: Path) -> PurePosixPath | None:
    """Git starts a path at the repository's root, unless it begins with a dot."""
    path = name.partition(":")[2] if _in_git(name) else name
    file = (root / path if _in_git(name) and not path.startswith(("./", "../")) else Path(path)).resolve()
    return PurePosixPath(file.relative_to(root).as_posix()) if file.is_relative_to(root) else None


def _has_moved(revision: str, file: str, root: Path, new: SchemaFile) -> bool:
    """Whether the revision's `file` has gone since, and was a schema with the name or most features of the new one."""
    if _object(f"{new.path.partition(':')[0]}:{file}") if _in_git(new.path) else (root / file).exists():
        return False
    with suppress(DotscoreError):  # it is not a schema
        if gone := _read(f"{revision}:{file}"):
            was, now = set(gone.schema.names), set(new.schema.names)
            return gone.schema.name == new.schema.name or 2 * len(was & now) > len(was | now)
    return False


def _git(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False)


def _object(name: str) -> str | None:
    """The id of what `name` means to git, or None if that is nothing."""
    done = _git("rev-parse", "--verify", "--quiet", "--end-of-options", name)
    if done.returncode > 1:
        raise DotscoreError(f"{name}: there is no such file, and git says: {done.stderr.strip()}")
    return done.stdout.strip() if done.returncode == 0 else None
