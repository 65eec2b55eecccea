"""Times each command and form, and shows how its time and memory grow with the rows."""

from bench import Bench, header, row
from targets import log_of
from timing import Job, time_in_turns


def forms(bench: Bench, rows: int) -> dict[str, Job]:
    data, ours = bench.data(rows), bench.ours
    return {
        "`score`": ours("score", data),
        "`score --reasons 4`": ours("score", data, "--reasons", "4"),
        "`score --pick highest --limit 100`": ours("score", data, "--pick", "highest", "--limit", "100"),
        "`explain` to CSV": ours("explain", data),
        "`explain --summary`": ours("explain", data, "--summary"),
        "`explain` to an HTML report": ours("explain", data, output="ours.html"),
        "`explain --pick closest` to Markdown": ours("explain", data, "--pick", "closest", output="ours.md"),
        "`explain --baseline` (the same file)": ours("explain", data, "--baseline", data),
        "`explain --long` to Parquet": ours("explain", data, "--long", output="ours.parquet"),
        "`explain`, 10 classes": ours("explain", data, model="classes"),
        "`explain`, 3 layers": ours("explain", data, model="layers"),
        "`check`": ours("check", data, output="ours.txt"),
        "`profile`": ours("profile", data, output="ours.json"),
        "`verify`": ours("verify", log_of(bench, rows)),
        "`diff --data`": ours("diff", bench.folder / "retuned.yaml", "--data", data, output="ours.txt"),
        "`init`": ours("init", data, model=None, output="ours.yaml"),
    }


def growth_table(bench: Bench, growth: int) -> None:
    jobs, larger = forms(bench, bench.rows // 2), forms(bench, growth * bench.rows // 2)
    time_in_turns(list(jobs.values()), bench.repeats)
    header("job", f"{bench.rows // 2:,} rows", f"{growth}× the rows", "memory", f"at {growth}× the rows")
    for name, job in jobs.items():
        memory = [f"{each.peak_megabytes():.0f} MB" for each in (job, larger[name])]
        larger[name].time()
        row(name, f"{job.seconds:.2f} s", f"{larger[name].seconds:.2f} s", *memory)
        job.output.unlink()
    huge = bench.ours("check", model="huge", output="ours.txt")
    time_in_turns([huge], 3)
    print(f"\nLoading a schema of 100,000 features: {huge.seconds:.1f} s and {huge.peak_megabytes():.0f} MB")
