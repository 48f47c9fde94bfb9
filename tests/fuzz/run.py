"""Runs each fuzz target for some seconds of processor time, and prints what it found."""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))

import devmap_files  # noqa: E402
from tables import read_table  # noqa: E402

TINY = "epochs=1:width=2:depth=1:hidden=2"
MODELS = ["static", "blind", "grewe", "boosted", "mill", "forest"]
MODELS += [f"{name}:{TINY}" for name in ("deeptune", "deepllvm", "siamese", "programl")]
MODELS += ["ir2vec"]
MODEL_HEADER_BYTES = 40


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def sow_cached(program: Path, scratch: Path, corpus: Path) -> None:
    dataset = scratch / "kernel.h5"
    run(program, "harvest", HERE / "seeds" / "cached", "-o", dataset)
    run(program, "analyze", dataset, "-r", "cdfg,inst2vec,work,dataflow")
    for row in read_table(dataset, "representations"):
        (corpus / row["name"]).write_bytes(row["data"].tobytes())


def sow_models(program: Path, scratch: Path, corpus: Path) -> None:
    sheet = devmap_files.write(scratch / "cgo17-small.csv", devmap_files.invent(3, 4))
    dataset, model = scratch / "small.h5", scratch / "model"
    run(program, "import", "devmap", sheet, "-o", dataset)
    for name in MODELS:
        run(program, "train", dataset, "-m", name, "--calibration-folds", 0, "-o", model)
        (corpus / name.split(":")[0]).write_bytes(model.read_bytes()[MODEL_HEADER_BYTES:])


# These formats change with the program, so it makes their seeds.
SOWERS = {"cached": sow_cached, "model": sow_models}


def fuzz(build: Path, target: str, seconds: int) -> bool:
    corpus, findings = build / "fuzz" / "corpus" / target, build / "fuzz" / "findings"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with tempfile.TemporaryDirectory(dir=memory) as scratch:
        if target in SOWERS and not any(corpus.iterdir()):
            SOWERS[target](build / "kernelmill", Path(scratch), corpus)
        options = [f"-artifact_prefix={findings}/{target}-", "-timeout=60", "-print_final_stats=1"]
        log = subprocess.run(
            [build / "fuzz" / "fuzzer", *options, corpus, HERE / "seeds" / target],
            env={
                **os.environ,
                "FUZZ_TARGET": target,
                "TMPDIR": scratch,
                "G_SLICE": "always-malloc",
            },
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 120)),
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        ).stderr
    (findings / f"{target}.log").write_text(log)
    runs = re.findall(r"number_of_executed_units: (\d+)", log)
    edges = re.findall(r"cov: (\d+)", log) or ["0"]
    found = re.findall(r"Test unit written to (.*)", log)
    verdict = found[0] if found else "no finding" if runs else f"failed; see {findings}"
    print(f"{target:12} {int(runs[0]) if runs else 0:9,} runs {edges[-1]:>5} edges  {verdict}")
    return bool(runs) and not found


def main() -> None:
    build, seconds = Path(sys.argv[1]), int(sys.argv[2])
    targets = sys.argv[3:] or sorted(path.name for path in (HERE / "seeds").iterdir())
    clean = [fuzz(build, target, seconds) for target in targets]
    sys.exit(not all(clean))


if __name__ == "__main__":
    main()
