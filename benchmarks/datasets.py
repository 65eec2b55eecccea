"""Times folders of many files and the rarer forms of file beside a Polars script, and a workbook beside pandas."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import data
import polars as pl
import pyarrow.parquet as pq
from bench import Bench, faster, header, within
from pyarrow import feather
from timing import time_in_turns

WRITERS = {"csv": pl.DataFrame.write_csv, "parquet": pl.DataFrame.write_parquet, "jsonl": pl.DataFrame.write_ndjson}


def write_folder(bench: Bench, rows: int, files: int, ending: str) -> Path:
    if not (folder := bench.folder / f"{rows}-in-{files}-{ending}").exists():
        folder.mkdir()
        for index, part in enumerate(pl.read_csv(bench.data(rows)).iter_slices(max(1, rows // files))):
            WRITERS[ending](part, folder / f"part-{index:05}.{ending}")
    return folder


def write_partitions(rows: pl.DataFrame, folder: Path) -> None:
    for index, part in enumerate(rows.iter_slices(max(1, len(rows) // 200))):
        (day := folder / f"dt=day-{index // 4:02}").mkdir(parents=True, exist_ok=True)
        part.write_parquet(day / f"part-{index:03}.parquet")


def write_log(rows: pl.DataFrame, path: Path) -> None:
    user = pl.struct(name="user " + pl.col("id"), is_new=pl.col("x00") > 1)
    rows.select("id", user=user, request=pl.struct(features=pl.struct(pl.exclude("id")))).write_ndjson(path)


def write_one_group(rows: pl.DataFrame, path: Path) -> None:
    pq.write_table(rows.to_arrow(), path, row_group_size=len(rows))


@dataclass(frozen=True)
class Form:
    name: str
    file: str
    write: Callable[[pl.DataFrame, Path], object]
    flags: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # for the peer
    is_wide: bool = False


FORMS = (
    Form("rows in 200 Parquet files, with their partition kept", "days", write_partitions, ("--keep", "dt"), ("dt",)),
    Form("rows in one Parquet row group", "group.parquet", write_one_group),
    Form("× 1,536 in one Parquet row group", "wide.parquet", write_one_group, is_wide=True),
    Form("rows of Feather", "rows.feather", lambda rows, path: feather.write_feather(rows.to_arrow(), path)),
    Form("rows of nested JSON Lines", "log.jsonl", write_log, ("--at", "request.features"), ("nested",)),
)


def time_form(bench: Bench, form: Form) -> None:
    rows, model = (max(10, bench.rows // 100), "wide") if form.is_wide else (bench.rows, "linear")
    if not (path := bench.folder / f"{rows}-{form.file}").exists():
        wide = bench.folder / f"{rows}-wide.csv"
        form.write(pl.read_csv(data.write_rows(wide, rows, data.wide) if form.is_wide else bench.data(rows)), path)
    ours = bench.ours("score", path, *form.flags, model=model)
    peer = bench.peer("polars_score", path / "*" / "*.parquet" if path.is_dir() else path, *form.options, model=model)
    time_in_turns([ours, peer], bench.repeats)
    bench.require_agreement(ours, peer)
    within(f"{rows:,} {form.name} ({ours.peak_megabytes():.0f} MB), beside Polars", ours, peer, 1.5)


def write_workbook(bench: Bench, rows: int) -> Path:
    if not (path := bench.folder / f"{rows}-rows.xlsx").exists():
        pl.read_csv(bench.data(rows)).write_excel(path)
    return path


def datasets_table(bench: Bench) -> None:
    header("data", "dotscore", "peer", "ratio", "target", "met")
    few = bench.rows // 20
    for rows, files, ending in (
        *((bench.rows, 1000, each) for each in WRITERS),
        (few, 1000, "csv"),
        (few, 10_000, "csv"),
    ):
        folder = write_folder(bench, rows, files, ending)
        ours, peer = bench.ours("score", folder), bench.peer("polars_score", folder / f"*.{ending}")
        time_in_turns([ours, peer], bench.repeats)
        bench.require_agreement(ours, peer)
        within(f"{rows:,} rows in {files:,} .{ending} files, beside Polars", ours, peer, 1.5)
    for form in FORMS:
        time_form(bench, form)
    path = write_workbook(bench, rows := bench.rows // 10)
    ours, peer = bench.ours("score", path), bench.peer("pandas_workbook", path)
    time_in_turns([ours, peer], bench.repeats)
    bench.require_agreement(ours, peer)
    faster(f"a workbook of {rows:,} rows, beside pandas with openpyxl", ours, peer, 5)
