"""Run the speed benchmarks: ``python -m benchmarks.speed [targets | sizes | NAME ...]``. Use a quiet machine."""

import json
import sys
from tempfile import TemporaryDirectory

from benchmarks.harness import duration, evenhand, publish, python

TARGETS = (
    *("amce_speed", "amce_memory", "partworths_speed", "partworths_memory", "beliefs_speed", "regress_speed"),
    *(
        "tastes_speed",
        "tastes_convergence",
        "tastes_memory",
        "gaps_speed",
        "power_speed",
        "reading_speed",
        "command_speed",
    ),
)
SIZES = {
    **dict.fromkeys(
        ("amce", "means", "partworths", "checks", "describe", "report", "simulate", "power"), ("respondents", 100, 1500)
    ),
    "tastes": ("respondents", 60, 300),
    "beliefs": ("games", 10, 39),
    "gaps": ("vacancies", 200, 2000),
    "regress": ("vacancies", 200, 2000),
}


def measure(name, folder):
    rows = [[*row[:4], "yes" if row[4] else "**no**"] for row in json.loads(python("targets", name, folder).output)]
    print(*rows, sep="\n", file=sys.stderr)
    return rows


def sizes(folder):
    page = f"{folder}/report.html"
    for name, (unit, small, usual) in SIZES.items():
        cells = []
        for size in (small, usual, 10 * usual):
            file = json.loads(python("sizes", "prepare", name, size, folder).output)
            inside = float(python("sizes", "in_python", name, file, page).output)
            whole = evenhand(name, file, *(["--out", page] if name == "report" else []))
            cells.append(f"{duration(inside)} / {duration(whole.seconds)} / {whole.megabytes:.0f} MB")
        yield [f"`{name}`", f"{small:,}, {usual:,} and {10 * usual:,} {unit}", *cells]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for job in sys.argv[1:] or ("targets", "sizes"):
            if job == "targets":
                rows = [row for name in TARGETS for row in measure(name, scratch)]
                publish("speed.md", job, ["Job", "evenhand", "Peer", "Target", "Met"], rows)
            elif job == "sizes":
                publish("speed.md", job, ["Analysis", "Sizes", "Small", "Usual", "Ten times"], list(sizes(scratch)))
            else:
                measure(job, scratch)
