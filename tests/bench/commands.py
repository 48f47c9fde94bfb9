"""Times every command and the library on small, usual and ten times the usual inputs.

    make bench BENCH='--only harvest,eval --seed 7'

The inputs are generated from the seed, and every cache starts empty. A peer does the same job on
the usual input, if it is installed. Run it on an idle machine.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from timing import Cost, measure

HERE = Path(__file__).resolve().parent
RELEASED = HERE.parents[1] / "datasets"
QUICK_S, QUICK_RUNS = 0.15, 5


@dataclass(frozen=True)
class Peer:
    name: str
    needs: str  # a program, or a Python module
    command: str


@dataclass(frozen=True)
class Job:
    """`before` is not timed. A job that can be repeated gives its least time, if it is quick."""

    title: str
    command: str
    before: str = ""
    peer: Peer | None = None
    repeats: bool = True


@dataclass(frozen=True)
class Series:
    """Jobs that run in one folder, in order. The shell has the size in $N and the seed in $SEED."""

    unit: str
    sizes: tuple[int, ...]
    setup: str
    jobs: list[Job] = field(default_factory=list)


def step(title: str, command: str, before: str = "", peer: Peer | None = None) -> Job:
    return Job(title, command, before, peer, repeats=False)


FILES = "find tree -name '*.cl' | xargs -P$(nproc) -n250"
OPENCL = "$CLANG -x cl -cl-std=CL1.2 -w"
SIZES = "--sizes 16K,256K"
SERIES = [
    Series(
        "kernels",
        (10, 500, 5000),
        "$WORKLOADS tree $N $SEED",
        [
            step("synth", "kernelmill synth -n $N --seed $SEED -o synth.h5"),
            step("synth --mutate", "kernelmill synth -n $N --mutate synth.h5 -o mutants.h5"),
            step(
                "harvest",
                "kernelmill harvest tree -o data.h5",
                peer=Peer("clang -fsyntax-only", "xargs", f"{FILES} {OPENCL} -fsyntax-only"),
            ),
            step(
                "analyze -r ir-counts",
                "kernelmill analyze data.h5",
                peer=Peer("clang -O1", "xargs", f"{FILES} {OPENCL} -O1 -emit-llvm -c"),
            ),
            step("analyze -r programl,ir2vec", "kernelmill analyze data.h5 -r programl,ir2vec"),
        ],
    ),
    Series(
        "kernels",
        (1, 5, 50),
        "$WORKLOADS tree $N $SEED && kernelmill harvest tree -o data.h5",
        [
            step("plan", f"kernelmill plan data.h5 {SIZES}"),
            step("label", f"kernelmill label data.h5 {SIZES} --work-groups first"),
            step("coarsen", "kernelmill coarsen data.h5"),
            step("export -f oclgrind", "kernelmill export data.h5 -f oclgrind -o simulations"),
            Job("predict", "kernelmill predict all.cl --size 1M", "cat tree/*/*.cl > all.cl"),
        ],
    ),
    Series(
        "measurements",
        (4000, 100_000, 1_000_000),
        "big-dataset data.h5 $N $SEED",
        [
            Job("info", "kernelmill info data.h5"),
            Job("show", "kernelmill show data.h5 kernel3"),
            Job(
                "export -f csv",
                "kernelmill export data.h5 -f csv",
                peer=Peer("h5py and pandas", "pandas", "$WORKLOADS csv 0 0"),
            ),
            step("merge", "kernelmill merge data.h5 data.h5 -o merged.h5"),
            step("export -f devmap", "kernelmill export data.h5 -f devmap -o devmap"),
            step("import", "kernelmill import devmap devmap -o imported.h5"),
            step("eval", "kernelmill eval data.h5"),
            Job("eval, folds stored", "kernelmill eval data.h5"),
            step("eval --task work-group", "kernelmill eval data.h5 --task work-group"),
            Job("audit", "kernelmill audit data.h5 --split program"),
            step(
                "select",
                "kernelmill select merged.h5 -n 10",
                "kernelmill synth -n 10 --seed $((SEED + 1)) -o new.h5 && kernelmill plan new.h5"
                " --sizes 16K && kernelmill merge new.h5 -o merged.h5",
            ),
            step("train", "kernelmill train data.h5 -m boosted --task device -o boosted.model"),
            step("benchmark define", "kernelmill benchmark define data.h5 made-up"),
            Job(
                "submit",
                "kernelmill submit data.h5 manifest.json picks.csv --replace",
                "kernelmill benchmark predictions data.h5 made-up blind > picks.csv"
                " && $WORKLOADS manifest 0 $SEED",
            ),
            Job("leaderboard", "kernelmill leaderboard data.h5"),
            Job("report", "kernelmill report data.h5"),
        ],
    ),
    Series(
        "loop nests",
        (3, 50, 500),
        "$WORKLOADS program $N $SEED",
        [
            Job("parallelize", "kernelmill parallelize program.c"),
            step("harvest --serial", "kernelmill harvest program.c --serial -o loops.h5"),
            Job("analyze -r programl", "kernelmill analyze program.c -r programl --json"),
            Job("analyze --dataflow all", "kernelmill analyze program.c --dataflow all"),
            Job(
                "optimize --passes --sequence",
                "kernelmill optimize program.c --passes --objective size --sequence Oz",
            ),
            step("harvest --kind program", "kernelmill harvest program.c --kind program -o own.h5"),
            step("transform", "kernelmill transform own.h5"),
            step("sequences", "kernelmill sequences own.h5"),
        ],
    ),
    Series(
        "kernels",
        (2, 5, 50),
        "$WORKLOADS program $N $SEED && kernelmill parallelize program.c --all --to opencl"
        " -o host.c && $CLANG -O1 -w host.c -o host -lOpenCL && ./host",
        [step("capture", "kernelmill capture -o captured.h5 -- ./host")],
    ),
    Series(
        "queries",
        (100, 10_000, 100_000),
        "$WORKLOADS tree 1 $SEED",
        [Job("library queries", "$(command -v query) tree/program0/k0.cl $N")],
    ),
]

# These take no input whose size could vary.
SINGLE = Series(
    "",
    (0,),
    'cp "$RELEASED"/h100-xeon/h100-xeon.h5 data.h5',
    [
        Job("--help", "kernelmill eval --help"),
        Job("devices", "kernelmill devices"),
        Job("passes", "kernelmill passes"),
        Job("leaderboard, released", "kernelmill leaderboard"),
        step("eval, h100-xeon", "kernelmill eval data.h5"),
        step("eval -m mill, h100-xeon", "kernelmill eval data.h5 -m mill"),
        step("train, h100-xeon", "kernelmill train data.h5 -o mill.model"),
        step(
            "optimize, 3 loop nests", "kernelmill optimize program.c", "$WORKLOADS program 3 $SEED"
        ),
        step(
            "corl, 10 episodes",
            "kernelmill corl own.h5 --episodes 10 --visits 1 -o corl.model",
            "kernelmill harvest program.c --kind program -o own.h5",
        ),
    ],
)
REPRODUCE = step("reproduce", 'kernelmill reproduce -m grewe,ir2vec --data "$KERNELMILL_TEST_DATA"')

# Comparisons that need more than a command line have scripts of their own.
SCRIPTS = [
    Peer("label beside Kernel Tuner", "kernel_tuner", "versus_tuner.py data.h5 --device pthread"),
]


def is_installed(peer: Peer) -> bool:
    return bool(shutil.which(peer.needs) or importlib.util.find_spec(peer.needs))


def time_job(job: Job, folder: Path) -> Cost:
    if job.before:
        measure(job.before, folder)
    costs = [measure(job.command, folder)]
    while job.repeats and costs[0].wall_s < QUICK_S and len(costs) < QUICK_RUNS:
        costs.append(measure(job.command, folder))
    return min(costs, key=lambda cost: cost.wall_s)


def time_series(series: Series, root: Path) -> None:
    cells: dict[str, list[str]] = {job.title: [] for job in series.jobs}
    peers: dict[str, str] = {}
    for size in series.sizes:
        folder = Path(tempfile.mkdtemp(dir=root))
        os.environ.update(N=str(size), XDG_CACHE_HOME=str(folder / "cache"))
        measure(series.setup, folder)
        for job in series.jobs:
            cost = time_job(job, folder)
            cells[job.title].append(
                f"{cost.wall_s:.3f}" if cost.wall_s < 1 else f"{cost.wall_s:.1f}"
            )
            if size == series.sizes[-1]:
                cells[job.title].append(f"{cost.megabytes:.0f}")
            if job.peer and size in series.sizes[1:2] and is_installed(job.peer):
                theirs = time_job(Job(job.peer.name, job.peer.command), folder).wall_s
                peers[job.title] = f"{job.peer.name}: {theirs / cost.wall_s:.1f}x as long"
        shutil.rmtree(folder)
    heads = [f"{size:,} {series.unit}" if size else "Seconds" for size in series.sizes]
    print_row(["Command", *heads, "MB", *(["Peer"] if peers else [])])
    print("|---" + "|---:" * (len(heads) + 1) + ("|---|" if peers else "|"))
    for title, row in cells.items():
        print_row([title, *row, *([peers.get(title, "")] if peers else [])])
    print(flush=True)


def print_row(cells: list[str]) -> None:
    print(f"| {cells[0]:28} | " + " | ".join(f"{cell:>7}" for cell in cells[1:]) + " |")


def run_scripts(root: Path) -> None:
    for peer in SCRIPTS:
        if not is_installed(peer):
            print(f"{peer.name}: {peer.needs} is not installed")
            continue
        folder = Path(tempfile.mkdtemp(dir=root))
        measure("kernelmill synth -n 5 --seed $SEED -o data.h5 && kernelmill plan data.h5", folder)
        print(peer.name, flush=True)
        script, *arguments = peer.command.split()
        subprocess.run([sys.executable, HERE / script, *arguments], cwd=folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("clang")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", help="the series that hold one of these commands; or peers")
    parser.add_argument("--sizes", type=int, default=3, help="take only so many of the sizes")
    arguments = parser.parse_args()
    os.environ.update(
        PATH=f"{arguments.build.resolve()}:{os.environ['PATH']}",
        KERNELMILL=str(arguments.build.resolve() / "kernelmill"),
        CLANG=arguments.clang,
        SEED=str(arguments.seed),
        RELEASED=str(RELEASED),
        WORKLOADS=f"{sys.executable} {HERE / 'workloads.py'}",
    )
    if os.environ.get("KERNELMILL_TEST_DATA"):
        SINGLE.jobs.append(REPRODUCE)
    wanted = set(arguments.only.split(",")) if arguments.only else None
    with tempfile.TemporaryDirectory() as root:
        for series in [*SERIES, SINGLE]:
            if wanted is None or wanted & {job.title for job in series.jobs}:
                sizes = series.sizes[: arguments.sizes]
                time_series(Series(series.unit, sizes, series.setup, series.jobs), Path(root))
        if wanted is None or "peers" in wanted:
            run_scripts(Path(root))


if __name__ == "__main__":
    main()
