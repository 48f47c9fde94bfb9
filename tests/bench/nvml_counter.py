"""Checks an NVIDIA card's energy counter: its update period, and its agreement with the integral of
its power readings. It only reads, and shares no code with kernelmill.

    python3 tests/bench/nvml_counter.py --seconds 10 -- kernelmill label data.h5
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

POWER_INSTANT = 186


class Field(ctypes.Structure):
    _fields_ = [
        ("id", ctypes.c_uint),
        ("scope", ctypes.c_uint),
        ("times", ctypes.c_longlong * 2),
        ("type", ctypes.c_int),
        ("status", ctypes.c_int),
        ("value", ctypes.c_uint * 2),
    ]


class Reading(NamedTuple):
    time: float
    joules: float
    instant_w: float
    averaged_w: float
    counter_call_s: float


class Card:
    def __init__(self, library: str, index: int) -> None:
        self.nvml = ctypes.CDLL(library)
        self.handle = ctypes.c_void_p()
        self.call("nvmlInit_v2")
        self.call("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(self.handle))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.nvml, name)(*arguments):
            raise SystemExit(f"{name} failed with status {status}")

    def read(self) -> Reading:
        energy, power, field = ctypes.c_ulonglong(), ctypes.c_uint(), Field(id=POWER_INSTANT)
        before = time.monotonic()
        self.call("nvmlDeviceGetTotalEnergyConsumption", self.handle, ctypes.byref(energy))
        after = time.monotonic()
        self.call("nvmlDeviceGetPowerUsage", self.handle, ctypes.byref(power))
        self.call("nvmlDeviceGetFieldValues", self.handle, 1, ctypes.byref(field))
        instant = float("nan") if field.status else field.value[0] / 1e3
        middle = (before + after) / 2
        return Reading(middle, energy.value / 1e3, instant, power.value / 1e3, after - before)


def watch(card: Card, seconds: float) -> list[Reading]:
    readings = [card.read()]
    while readings[-1].time - readings[0].time < seconds:
        time.sleep(0.001)
        readings.append(card.read())
    return readings


def record(readings: list[Reading], path: Path) -> None:
    """Saves the first reading, and those in which a value changed."""
    changed = [
        b for a, b in pairwise(readings) if (a.joules, a.instant_w) != (b.joules, b.instant_w)
    ]
    lines = [
        f"{r.time - readings[0].time:.4f},{r.joules * 1e3:.0f},{r.instant_w * 1e3:.0f}\n"
        for r in [readings[0], *changed]
    ]
    path.write_text("time_s,counter_mj,instant_mw\n" + "".join(lines))


def summarize(readings: list[Reading]) -> dict[str, float]:
    updates = [b for a, b in pairwise(readings) if b.joules != a.joules]
    if len(updates) < 2:
        raise SystemExit("the counter does not advance")
    first, last = updates[0], updates[-1]
    steps = list(pairwise(r for r in readings if first.time <= r.time <= last.time))
    span = last.time - first.time
    return {
        "seconds": span,
        "update_period_ms": 1e3 * statistics.median(b.time - a.time for a, b in pairwise(updates)),
        "counter_call_ms": 1e3 * statistics.median(r.counter_call_s for r in readings),
        "counter_w": (last.joules - first.joules) / span,
        "instant_w": sum(a.instant_w * (b.time - a.time) for a, b in steps) / span,
        "averaged_w": sum(a.averaged_w * (b.time - a.time) for a, b in steps) / span,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="libnvidia-ml.so.1")
    parser.add_argument("--index", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=10, help="to read under load")
    parser.add_argument("--settle", type=float, default=5, help="seconds for the load to start")
    parser.add_argument("--record", type=Path, help="a CSV file for the readings under load")
    parser.add_argument("load", nargs="+", help="a command that keeps the card busy; it is ended")
    options = parser.parse_args()
    card = Card(options.library, options.index)
    result = {"idle": summarize(watch(card, min(options.seconds, 3)))}
    with subprocess.Popen(options.load) as load:
        try:
            time.sleep(options.settle)
            readings = watch(card, options.seconds)
            if load.poll() is not None:
                raise SystemExit("the load ended before the readings did")
        finally:
            load.terminate()
    if options.record:
        record(readings, options.record)
    result["load"] = summarize(readings)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
