"""Configurations per second beside Kernel Tuner, on the same cases and work-group sizes.

versus_tuner.py PLANNED.h5 --device NAME, with kernel_tuner, pyopencl and h5py installed. The
dataset must be planned and not labelled. Both tools start with empty caches, leave code generation
to the driver, and use their default number of samples. Kernel Tuner checks no output here, and
the time to make its arrays is not counted.
"""

import argparse
import base64
import json
import os
import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import h5py
import numpy as np

PROGRAM = os.environ.get("KERNELMILL", str(Path(__file__).parents[2] / "build" / "kernelmill"))
TYPES = dict(
    char="i1",
    uchar="u1",
    short="i2",
    ushort="u2",
    int="i4",
    uint="u4",
    long="i8",
    ulong="u8",
    half="f2",
    float="f4",
    double="f8",
)


def kernelmill(*arguments: object) -> Any:
    done = subprocess.run(
        [PROGRAM, *map(str, arguments), "--json"], check=True, stdout=subprocess.PIPE
    )
    return json.loads(done.stdout)


def texts(column: Any) -> list[str]:
    data, ends = column["data"][:].tobytes(), column["offsets"][:]
    return [data[a:b].decode() for a, b in zip(ends[:-1], ends[1:], strict=True)]


def by_id(table: Any, column: str) -> dict[bytes, str]:
    return dict(zip(map(bytes, table["id"][:]), texts(table[column]), strict=True))


def contents(allocation: dict[str, Any]) -> Any:
    """Values of the recipe's kind and range, which are as valid as the recipe's own."""
    random = np.random.default_rng(0)
    count = -(-allocation["bytes"] // allocation["stride"])
    memory = np.zeros((count, allocation["stride"]), np.uint8)
    for field in allocation["fields"]:
        low, high = field.get("low", 0), field.get("high", 0)
        n, kind = count * field["count"], np.dtype(TYPES[field["type"]])
        if field["fill"] == "constant":
            values = np.full(n, low)
        elif field["fill"] == "uniform":
            values = random.uniform(low, high + (kind.kind != "f"), n)
        elif field["fill"] == "shuffled":
            values = np.resize(low + random.permutation(int(high - low) + 1), n)
        else:
            values = np.minimum(low + np.arange(n) * field.get("step", 0), high)
        raw = values.astype(kind).view(np.uint8).reshape(count, -1)
        memory[:, field.get("offset", 0) :][:, : raw.shape[1]] = raw
    return memory.ravel()


def tuner_arguments(launch: dict[str, Any]) -> list[Any]:
    arguments = []
    for argument in launch["arguments"]:
        if argument["kind"] == "buffer":
            arguments.append(contents(launch["allocations"][argument["allocation"]]))
        elif argument["kind"] == "value":
            value = np.frombuffer(base64.b64decode(argument["value"]), TYPES[argument["type"]])
            arguments.append(value.reshape(())[()])
        else:
            raise SystemExit(f"Kernel Tuner cannot pass {argument['name']}; leave that kernel out")
    return arguments


def run_tuner(dataset: str, device_name: str) -> tuple[int, float]:
    import pyopencl
    from kernel_tuner import tune_kernel

    names = [device.name for device in pyopencl.get_platforms()[0].get_devices()]
    index = next(i for i, name in enumerate(names) if device_name.startswith(name.strip()))
    with h5py.File(dataset) as file:
        entries, sources = by_id(file["kernels"], "entry"), by_id(file["kernels"], "source")
        options, cases = by_id(file["builds"], "options"), file["cases"]
        work = list(zip(cases["kernel"][:], cases["build"][:], texts(cases["launch"]), strict=True))
    count, seconds = 0, 0.0
    for kernel, build, text in work:
        launch = json.loads(text)
        groups = {tuple(group) for group in launch["work_groups"]}
        sides = [f"block_size_{axis}" for axis in "xyz"[: len(launch["global"])]]
        choices = {side: sorted({group[i] for group in groups}) for i, side in enumerate(sides)}
        legal = " or ".join(
            "(" + " and ".join(f"{side} == {n}" for side, n in zip(sides, group, strict=True)) + ")"
            for group in groups
        )
        arguments = tuner_arguments(launch)
        began = time.perf_counter()
        results, _ = tune_kernel(
            entries[bytes(kernel)],
            sources[bytes(kernel)],
            tuple(launch["global"]),
            arguments,
            choices,
            restrictions=[legal],
            compiler_options=options[bytes(build)].split(),
            lang="OpenCL",
            device=index,
            quiet=True,
        )
        seconds += time.perf_counter() - began
        count += sum(isinstance(result["time"], float) for result in results)
    return count, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--device", required=True, help="a part of the device's name")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        device = next(d for d in kernelmill("devices")["devices"] if arguments.device in d["name"])
        copy = shutil.copy(arguments.dataset, scratch)
        began = time.perf_counter()
        summary = kernelmill("label", copy, "--devices", device["number"], "--energy", "none")
        ours = summary["measurements"], time.perf_counter() - began
        os.environ.update(OCL_ICD_VENDORS=device["library"], POCL_DEVICES="pthread basic")
        theirs = run_tuner(arguments.dataset, device["name"])
    print(device["name"])
    for name, (count, seconds) in ("kernelmill", ours), ("Kernel Tuner", theirs):
        print(
            f"  {name}: {count} configurations in {seconds:.1f} s, {count / seconds:.1f} a second"
        )
    print(f"  ratio: {ours[0] / ours[1] / (theirs[0] / theirs[1]):.1f}")
    print(f"  kernelmill outside the driver: {1 - summary['driver_seconds'] / ours[1]:.1%}")


if __name__ == "__main__":
    main()
