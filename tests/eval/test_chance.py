"""Every model reads the code, and learns nothing from labels that have been shuffled."""

import random
import re

import pytest
from devmap_files import FEATURES, source, write

PROGRAMS = 120
# Three standard errors of an accuracy of one half.
NOISE = 3 * (0.25 / PROGRAMS) ** 0.5
HEAVY = """  for (int j = 0; j < a[0]; j++) {
    a[i] = a[i] > a[j] ? a[i] - sin(a[j]) : (int)a[i] % 7;
    barrier(CLK_GLOBAL_MEM_FENCE);
  }
}
"""


def invent(shuffled):
    """The GPU wins where a kernel ends in a loop. Sizes tell nothing, but do name each row."""
    draw = random.Random(0)
    heavy = [program % 2 == 1 for program in range(PROGRAMS)]
    wins = draw.sample(heavy, PROGRAMS) if shuffled else heavy
    return [
        {
            "": program,
            "benchmark": f"suite{program // 2 % 2}-1.0-program{program}-work",
            "dataset": "default",
            **{name: draw.randint(8, 12) for name in FEATURES},
            "comp": draw.randint(8, 12) + 90 * heavy[program],
            "transfer": draw.randint(1000, 10**6),
            "wgsize": draw.choice([64, 256]),
            "oracle": "GPU" if wins[program] else "CPU",
            "runtime_cpu": 2,
            "runtime_gpu": 1 if wins[program] else 3,
            "src": source(draw)[:-2] + (HEAVY if heavy[program] else "}\n"),
            "seq": "",
        }
        for program in range(PROGRAMS)
    ]


@pytest.fixture(scope="module")
def accuracies(kernelmill, tmp_path_factory):
    """By platform and registered model. On `nvidia` the labels are shuffled."""
    folder = tmp_path_factory.mktemp("chance")
    write(folder / "cgo17-amd.csv", invent(shuffled=False))
    write(folder / "cgo17-nvidia.csv", invent(shuffled=True))
    data = folder / "data.h5"
    kernelmill("import", "devmap", folder, "-o", data)
    refusal = kernelmill("eval", data, "--model", "?", status=2).stderr
    models = re.search(r"choose from ([\w, -]+)", refusal)[1].split(", ")
    models.remove("ggnn")  # it labels nodes, and chooses no device
    assert {"boosted", "deeptune", "siamese"} <= set(models)
    found = {"amd": {}, "nvidia": {}}
    asked = ["--model", ",".join(models), "--split", "suite", "--set", "steps=30"]
    for score in kernelmill.json("eval", data, *asked):
        found[score["platform"]][score["model"].split(":")[0]] = score["accuracy"]
    assert list(found["amd"]) == list(found["nvidia"]) == models
    return found


def test_shuffled_labels_leave_chance(accuracies):
    assert {m: a for m, a in accuracies["nvidia"].items() if abs(a - 0.5) > NOISE} == {}


def test_labels_that_only_the_code_reveals_are_learned(accuracies):
    failed = {model: accuracy for model, accuracy in accuracies["amd"].items() if accuracy < 0.85}
    # `edits` reads only the edits that a C program offers, and these kernels have none.
    assert set(failed) == {"static", "blind", "edits"}
    assert max(failed.values()) < 0.5 + NOISE
