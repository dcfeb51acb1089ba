"""The speed of `amce` and `means`."""

from functools import partial
from pathlib import Path

import polars as pl

import evenhand as eh
from benchmarks import designs, fixest, peers
from benchmarks.harness import best
from benchmarks.speed.rows import faster, memory, timed


def amce_speed(folder):
    rows = []
    for respondents, repeats, times in ((1400, 20, 8), (100_000, 3, 12)):
        data = eh.simulate(designs.conjoint_plan(respondents, designs.WIDE))
        names, coded = data.keys["attributes"], designs.as_pandas(data.table)
        data.table.write_csv(file := Path(folder) / "amce.csv")
        formula = f"chosen ~ {' + '.join(names)}"
        fixest_seconds = fixest.fit_seconds(file, formula, "respondent", repeats=repeats)
        for form, frame in (("categories", coded), ("text", coded.astype(dict.fromkeys(names, "str")))):
            ours = best(lambda frame=frame, keys=data.keys: eh.amce(eh.Study(frame, **keys)).table, 3 * repeats)
            job = f"`amce`, frame of {form} to table, {len(frame):,} rows"
            rows.append(faster(job, ours, "fixest", fixest_seconds, times))
            theirs = {"pyfixest": peers.pyfixest_amce}
            theirs |= {"statsmodels": peers.statsmodels_amce} if respondents < 10_000 else {}
            seconds, peer = min((best(partial(work, frame, names), repeats), name) for name, work in theirs.items())
            if seconds < fixest_seconds:
                rows.append(faster(f"{job}, beside the fastest peer", ours, peer, seconds, 10))
    return rows


def amce_memory(folder):
    part = eh.simulate(designs.conjoint_plan(100_000, designs.WIDE))
    frame = pl.concat([part.table.with_columns(pl.col("respondent") + 100_000 * i) for i in range(10)], rechunk=True)
    return [memory("`amce`, 10,000,000 rows", timed(lambda: eh.amce(frame, **part.keys))[1], 3)]


TARGETS = (
    amce_speed,
    amce_memory,
)
