"""Compares `export --format programl` with ProGraML's own tool, on a dataset's imported IR.

The dataset must hold no graphs yet. Both builders are timed on that IR, and on the IR of the C
files that `--sources` names, as an old Clang makes it. It needs `make build/graph-speed`.

TOOLS is the folder `programl/bin` of the `programl` 0.3.2 wheel. Graphs are equal if they are
isomorphic with the same kinds, texts, functions, blocks, flows and positions. LLVM no longer knows
what a pointer points to, so pointer types are compared without that.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

INSTRUCTION, VARIABLE, CONSTANT = range(3)
Graph = dict[str, Any]
Facts = Counter[tuple[Any, ...]]


def imported_ir(dataset: Path) -> Iterator[tuple[str, bytes]]:
    with h5py.File(dataset) as file:
        builds = file["builds"]
        data, offsets = builds["ir/data"][:].tobytes(), builds["ir/offsets"][:]
        for row, build in enumerate(builds["id"][:]):
            if offsets[row] < offsets[row + 1]:
                yield bytes(build).hex(), data[offsets[row] : offsets[row + 1]]


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def their_graph(tools: Path, ir: bytes) -> tuple[Graph, float]:
    """The graph, and the processor time that building it took."""
    start = child_seconds()
    built = subprocess.run(
        [tools / "llvm2graph-10", "--stdout_fmt=pb"], input=ir, capture_output=True, check=True
    )
    seconds = child_seconds() - start
    text = subprocess.run(
        [tools / "graph2json", "--stdin_fmt=pb"],
        input=built.stdout,
        capture_output=True,
        check=True,
    )
    return json.loads(text.stdout), seconds


def opaque(text: str) -> str:
    if not text.endswith("*"):
        return text
    space = re.search(r" addrspace\(\d+\)\*$", text)
    return "ptr" + (space[0][:-1] if space else "")


def facts_of(graph: Graph, merge_pointers: bool) -> Facts:
    """Names an instruction by its place in its function, and any other node by its edges."""
    functions = [
        re.sub(r"\.p(\d+)[a-z]\w*", r".p\1", f["name"]) for f in graph["graph"]["function"]
    ]
    facts: Facts = Counter()
    places: dict[int, tuple[str, int]] = {}
    counts: Counter[str] = Counter()
    for node in graph["nodes"]:
        if node["type"] == INSTRUCTION:
            function = functions[node["function"]] if node["id"] else ""
            counts[function] += 1
            places[node["id"]] = (function, counts[function])
            facts[places[node["id"]], node["text"], node["block"]] += 1
    touching = defaultdict(list)
    for link in graph["links"]:
        source, target = link["source"], link["target"]
        if source in places and target in places:
            facts[places[source], places[target], link["flow"], link["position"]] += 1
        else:
            data, other = (source, target) if target in places else (target, source)
            touching[data].append((data == source, places[other], link["flow"], link["position"]))
    for node in graph["nodes"]:
        if node["type"] == INSTRUCTION:
            continue
        text, edges = opaque(node["text"]), tuple(sorted(touching[node["id"]]))
        if merge_pointers and node["type"] == CONSTANT and text.startswith("ptr"):
            facts.update((text, edge) for edge in edges)
        else:
            facts[node["type"], text, edges] += 1
    return facts


def verdict(ours: Graph, theirs: Graph) -> str:
    if facts_of(ours, False) == facts_of(theirs, False):
        return "equal"
    if facts_of(ours, True) == facts_of(theirs, True):
        return "equal but for pointer constants that are now one value"
    return "different"


def old_ir(clang: str, source: Path, includes: list[Path]) -> bytes:
    """Without the words that LLVM 10 does not know; empty if the file does not compile."""
    command = [
        clang,
        "-O1",
        "-w",
        "-S",
        "-emit-llvm",
        "-o-",
        str(source),
        *(f"-I{i}" for i in includes),
    ]
    ir = subprocess.run(command, capture_output=True, check=False).stdout
    ir = re.sub(rb" (noundef|mustprogress)\b|(?<= sret)\([^)]*\)", b"", ir)
    return re.sub(rb"\bpoison\b", b"undef", ir)


def race(title: str, files: list[bytes], tools: Path, ours: Path, folder: Path) -> None:
    """Times parsing and building on the files that ProGraML's tool accepts."""

    def their_seconds(ir: bytes) -> float | None:
        start, command = child_seconds(), [str(tools / "llvm2graph-10"), "--stdout_fmt=pb"]
        done = subprocess.run(command, input=ir, capture_output=True, check=False)
        return None if done.returncode else child_seconds() - start

    timed = [(ir, each) for ir in files if ir and (each := their_seconds(ir)) is not None]
    start = statistics.median(their_seconds(b"declare void @f()") or 0 for _ in range(20))
    paths = [folder / f"{i}.ll" for i in range(len(timed))]
    for path, (ir, _) in zip(paths, timed, strict=True):
        path.write_bytes(ir)
    before = child_seconds()
    net = float(subprocess.check_output([ours, *paths])) / len(timed)
    gross, theirs = (child_seconds() - before) / len(timed), statistics.mean(s for _, s in timed)
    print(f"{title}, {len(timed)} of {len(files)} files, in ms a graph:")
    for name, mine, other in ("with", gross, theirs), ("without", net, theirs - start):
        print(
            f"  {name} the start: {1e3 * mine:.2f} against {1e3 * other:.2f}, {other / mine:.1f}x"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("--kernelmill", default="build/kernelmill")
    parser.add_argument("--every", type=int, default=1, help="compare only every Nth file")
    parser.add_argument("--sources", type=Path, nargs="+", default=[], help="folders of C files")
    parser.add_argument("--include", "-I", type=Path, action="append", default=[])
    parser.add_argument("--clang", default="clang-14", help="one that types its pointers")
    arguments = parser.parse_args()
    with h5py.File(arguments.dataset) as file:
        if (
            "representations" in file
            and b"programl" in file["representations/name/data"][:].tobytes()
        ):
            raise SystemExit("the dataset holds graphs, so that the export would build none")
    with tempfile.TemporaryDirectory() as folder:
        export = [arguments.kernelmill, "export", arguments.dataset, "--format", "programl"]
        subprocess.run([*export, "-o", folder], check=True)
        files = {path.stem.rsplit("-", 1)[1]: path for path in Path(folder).iterdir()}
        print(f"kernelmill: {1e3 * child_seconds() / len(files):.1f} ms a graph, JSON included")
        verdicts: Counter[str] = Counter()
        their_seconds = 0.0
        for build, ir in list(imported_ir(arguments.dataset))[:: arguments.every]:
            ours = json.loads(files[build[:12]].read_text())
            theirs, seconds = their_graph(arguments.tools, ir)
            their_seconds += seconds
            outcome = verdict(ours, theirs)
            verdicts[outcome] += 1
            if outcome == "different":
                apart = facts_of(theirs, True) - facts_of(ours, True)
                print(f"{files[build[:12]].name} lacks {list(apart)[:3]}")
        corpora = {
            "The dataset": [ir for _, ir in imported_ir(arguments.dataset)][:: arguments.every]
        }
        sources = sorted(each for corpus in arguments.sources for each in corpus.rglob("*.c"))
        if sources:
            corpora["C"] = [old_ir(arguments.clang, each, arguments.include) for each in sources]
        ours = Path(arguments.kernelmill).with_name("graph-speed")
        for title, corpus in corpora.items():
            race(title, corpus, arguments.tools, ours, Path(folder))
    print(f"ProGraML: {1e3 * their_seconds / verdicts.total():.1f} ms a graph, without JSON")
    for outcome, count in verdicts.most_common():
        print(count, outcome)
    raise SystemExit(verdicts["different"] > 0)


if __name__ == "__main__":
    main()
