"""Compares every dataflow analysis with its oracle, and with runs, on generated programs."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from flow_labels import extra_faults, graph_faults
from flow_oracle import differences
from flow_programs import draw_module
from flow_runs import Trial, build_runtime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=100, help="of 30 functions each")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--kernelmill", default="build/kernelmill")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        path, runtime = Path(folder) / "module.ll", build_runtime(Path(folder))

        def analyze(*options: str) -> Any:
            command = [arguments.kernelmill, "analyze", path, "--json", *options]
            return json.loads(subprocess.check_output(command))

        for seed in range(arguments.seed, arguments.seed + arguments.modules):
            module = draw_module(seed, 10, most_blocks=40 if seed % 10 == 9 else 12)
            counts["functions"] += len(module.functions)
            counts["instructions"] += sum(len(each.instructions()) for each in module.functions)
            path.write_text(module.text())
            report = analyze("--dataflow", "all")
            found = [
                *differences(module, report, counts),
                *Trial(module, report).faults(runtime, counts),
            ]
            small = draw_module(seed, 1)
            path.write_text(small.text())
            made = analyze("-r", "dataflow-graph,dataflow,dataflow-extra")
            found += [*graph_faults(made, counts), *extra_faults(small, made, counts)]
            faults += len(found)
            for fault in found[:5]:
                print(f"seed {seed}: {fault}")
    for name, count in counts.items():
        print(f"{count:10,} {name}")
    print(f"{faults:10,} faults")
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
