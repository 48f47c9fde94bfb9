"""Prints how processor time and memory grow with inputs of awkward shapes.

Each input is made at one size and at four times that. Time that grows by much more than four is
marked.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

KERNEL = "kernel void k(global int *a) { a[0] = 1; }\n"
LOOP = "void f(float *a, int n) {\n#pragma omp parallel for%s\nfor (int i = 0; i < n; i++) {%s}}\n"
HEADER = "benchmark,dataset,comp,rational,mem,localmem,coalesced,atomic,transfer,wgsize"
HEADER += ",runtime_cpu,runtime_gpu,src"
ROW = "s-p-k,d,1,1,1,1,1,1,8,8,1,2,"


def each(pattern: str, count: int) -> str:
    return "".join(pattern.replace("@", str(i)) for i in range(count))


def body(code: str) -> str:
    return f"kernel void k(global int *a) {{ {code} }}\n"


def host(code: str) -> str:
    return f'char *k = "{KERNEL.strip()}";\n{code}\n'


# The file's name, the smaller size, and its text for a size.
INPUTS: dict[str, tuple[str, int, Callable[[int], str]]] = {
    "long line": ("a.cl", 10000, lambda n: body(each("a[@]++; ", n))),
    "long name": ("a.cl", 500000, lambda n: body(f"int {'v' * n};")),
    "continued lines": ("a.cl", 100000, lambda n: "#define A " + "1 \\\n" * n + KERNEL),
    "kernels": ("a.cl", 250, lambda n: each(KERNEL.replace(" k(", " k@("), n)),
    "hidden kernels": ("a.cl", 50, lambda n: each("#ifdef K@\nkernel void k@() {}\n#endif\n", n)),
    "open sizes": ("a.cl", 50, lambda n: each("kernel void k@(global int *a) {*a = N@;}\n", n)),
    "macros": ("a.cl", 20000, lambda n: each("#define M@ @\n", n) + KERNEL),
    "parameters": ("a.cl", 5000, lambda n: f"#define F({each('p@,', n)}z) {each('p@ ', n)}\nF()"),
    "nested #if": ("a.cl", 20000, lambda n: "#if 1\n" * n + KERNEL + "#endif\n" * n),
    "nested blocks": ("a.cl", 20000, lambda n: body("{" * n + "}" * n)),
    "local arrays": ("a.cl", 2000, lambda n: body(each("{ local int t@[2]; }", n))),
    "open brackets": ("a.cl", 10000, lambda n: body("{ local x [ " * n)),
    "open quotes": ("a.cl", 20000, lambda n: KERNEL + '\\"' * n),
    "open raw strings": ("a.cl", 20000, lambda n: KERNEL + 'R"x( ' * n),
    "helpers": ("a.cl", 2000, lambda n: each("void f@() {}\n", n) + body(each("f@();", n))),
    "literals": ("a.cpp", 20000, lambda n: host(each('puts("line @;");\n', n))),
    "joined literals": ("a.cpp", 20000, lambda n: host("char *s =\n" + '"abcdefgh"\n' * n + ";")),
    "embedded kernels": ("a.cpp", 250, lambda n: each('f("kernel void k@() {}");\n', n)),
    "kernel heads": ("a.cpp", 5000, lambda n: "kernel void k(\n" * n),
    "loops": ("a.c", 40, lambda n: each(LOOP.replace(" f(", " f@(") % ("", "a[i]++;"), n)),
    "clauses": ("a.c", 2000, lambda n: LOOP % (" shared(a)" * n, "a[i]++;")),
    "loop body": ("a.c", 1000, lambda n: LOOP % ("", each("a[i] += @;\n", n))),
    "rows": ("amd.csv", 5000, lambda n: HEADER + "\n" + each(ROW + "k@\n", n)),
    "columns": ("amd.csv", 100000, lambda n: HEADER + each(",c@", n) + "\n" + ROW + "k\n"),
    "empty rows": ("amd.csv", 250000, lambda n: f"{HEADER}\n{ROW}k\n" + ",,,,,,,,,,,,\n" * n),
    "long cell": ("amd.csv", 200000, lambda n: f'{HEADER}\n{ROW}"' + "a = b;\n" * n + '"\n'),
}


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def measure(program: Path, name: str, text: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_text(text)
        verb = ["import", "devmap"] if name.endswith(".csv") else ["harvest"]
        command = [str(program), *verb, str(path), "-o", f"{folder}/out.h5"]
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(command, stdout=quiet, stderr=quiet, preexec_fn=cap)
        usage = os.wait4(child.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=list(INPUTS))
    parser.add_argument("--program", type=Path, default=Path("build/kernelmill"))
    arguments = parser.parse_args()
    for title in arguments.inputs:
        name, size, make = INPUTS[title]
        (small, _), (large, memory) = (
            measure(arguments.program, name, make(n)) for n in (size, 4 * size)
        )
        mark = "  grows faster than its input" if large > max(6 * small, 0.3) else ""
        print(f"{title:17} {4 * size:9,} {small:6.2f} s {large:6.2f} s {memory:5.0f} MB{mark}")


if __name__ == "__main__":
    main()
