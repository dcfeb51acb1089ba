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
PEERS = dict.fromkeys(("amce", "means", "gaps"), "pyfixest") | dict.fromkeys(("beliefs", "regress"), "statsmodels")


def measure(name, folder):
    rows = [[*row[:4], "yes" if row[4] else "**no**"] for row in json.loads(python("targets", name, folder).output)]
    print(*rows, sep="\n", file=sys.stderr)
    return rows


def sizes(folder):
    def cell(inside, whole):
        return f"{duration(float(inside.output))} / {duration(whole.seconds)} / {whole.megabytes:.0f} MB"

    page = f"{folder}/report.html"
    for name, (unit, small, usual) in SIZES.items():
        ours, theirs = [], []
        for size in (small, usual, 10 * usual):
            file = json.loads(python("sizes", "prepare", name, size, folder).output)
            inside = python("sizes", "in_python", name, file, page)
            ours.append(cell(inside, evenhand(name, file, *(["--out", page] if name == "report" else []))))
            if name in PEERS:
                runs = (python("peers", "from_file", name, f"{folder}/data.csv", timed) for timed in (True, False))
                theirs.append(cell(*runs))
        yield [f"`{name}`", f"{small:,}, {usual:,} and {10 * usual:,} {unit}", *ours]
        if theirs:
            yield [PEERS[name], "the same", *theirs]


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
