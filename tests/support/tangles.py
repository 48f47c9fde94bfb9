"""Small C functions with tangled control flow, and expressions that repeat or nearly do.

They are for analysing and not for running: most loop for ever or read past an array.
"""

import random
from collections.abc import Iterable

from h5writer import Row, make_id

PARAMETERS = "int a, int b, unsigned u, long n, short s, float x, double y, int *p, double (*m)[9]"
OPERANDS = {"whole": ["a", "b", "u", "n", "s", "1", "2"], "real": ["x", "y", "a", "2.f", "2."]}
OPERATORS = {
    "whole": "+ + - - * * / % & | ^ << >> < > <= >= == !=".split(),
    "real": "+ + - - * * / < > ==".split(),
}
ELEMENTS = {"whole": ["p[{}]", "w[{}]", "v[{}]"], "real": ["m[{}][{}]", "h[{}][{}]"]}
GLOBALS = "int f(void), g, v[9], w[9];\nfloat h[9][9];"
LABELS = ["one", "two"]


class Tangle:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.operations: list[tuple[str, str, str, str]] = []
        self.unplaced = list(LABELS)
        self.wanted: set[str] = set()
        self.budget = self.random.randint(2, 9)
        self.arithmetic = self.random.choice([0.1, 0.4, 0.9])

    def operand(self, kind: str) -> str:
        if self.random.random() < 0.3:
            indices = self.random.choices(OPERANDS["whole"], k=2)
            return self.random.choice(ELEMENTS[kind]).format(*indices)
        return self.random.choice(OPERANDS[kind])

    def operation(self) -> str:
        """A new one, or an earlier one with at most one change."""
        draw = self.random
        if not self.operations or draw.random() < 0.3:
            kind = draw.choice(["whole", "whole", "real"])
            left, sign, right = self.operand(kind), draw.choice(OPERATORS[kind]), self.operand(kind)
        else:
            kind, left, sign, right = draw.choice(self.operations)
            change = draw.randrange(7)
            if change < 2:
                left, right = right, left
            elif change == 2:
                sign = draw.choice(OPERATORS[kind])
            elif change == 3:
                left = self.operand(kind)
            elif change == 4:
                right = self.operand(kind)
        self.operations.append((kind, left, sign, right))
        return f"({left} {sign} {right})"

    def value(self) -> str:
        if self.random.random() > self.arithmetic:
            return self.random.choice(["a", "b", "u", "t", "f()"])
        if self.random.random() < 0.3:
            return f"({self.operation()} {self.random.choice('+-*')} {self.operation()})"
        return self.operation()

    def simple(self, in_loop: bool, may_jump: bool) -> str:
        draw = self.random
        if may_jump and draw.random() < 0.35:
            label = draw.choice(LABELS)
            jump = draw.choice(["return t;", f"goto {label};"] + ["break;", "continue;"] * in_loop)
            self.wanted.update([label] * jump.startswith("goto"))
            return jump
        target = draw.choice(["t =", "t +=", "t +=", "a =", "b +=", "*p =", "g =", "g ="])
        return f"{target} {self.value()};"

    def statement(self, in_loop: bool, may_jump: bool) -> str:
        self.budget -= 1
        form = self.random.randrange(10) if self.budget > 0 else 9
        if form < 2:
            return f"if ({self.value()}) {self.block(in_loop, True)}"
        if form == 2:
            return f"if ({self.value()}) {self.block(in_loop, True)} else {self.block(in_loop)}"
        if form == 3:
            return f"while ({self.value()}) {self.block(True)}"
        if form < 6:
            return f"do {self.block(True)} while ({self.value()});"
        if form == 6 and self.random.random() < 0.4:
            first, second = self.block(in_loop), self.block(in_loop)
            return f"switch (b) {{ case 0: {first} case 1: {second} break; case 2: t++; }}"
        return self.simple(in_loop, may_jump)

    def block(self, in_loop: bool, may_jump: bool = False, count: int = 0) -> str:
        statements = []
        for left in reversed(range(count or self.random.randint(1, 2))):
            if self.unplaced and self.random.random() < 0.15:
                statements.append(f"{self.unplaced.pop()}:")
            statements.append(self.statement(in_loop, may_jump and not left))
        return f"{{ {' '.join(statements)} }}"


def tangle(seed: int) -> str:
    """The source of a function called `tangle`."""
    made = Tangle(seed)
    body = made.block(False, count=made.random.randint(2, 4))
    labels = "".join(f" {label}:" for label in made.unplaced if label in made.wanted)
    return f"{GLOBALS}\nint tangle({PARAMETERS}) {{ int t = 0; {body}{labels} return t; }}\n"


def tangle_tables(seeds: Iterable[int]) -> dict[str, list[Row]]:
    """For write_dataset: a program of the suite `tangles` for each seed."""
    tables: dict[str, list[Row]] = {"kernels": [], "origins": [], "builds": []}
    for seed in seeds:
        name = f"tangle-{seed}"
        kernel = make_id(name)
        code = {"kind": "program", "entry": "tangle", "source": tangle(seed)}
        origin = {"suite": "tangles", "program": name, "name": "tangle", "licence": "MIT"}
        tables["kernels"].append({"id": kernel} | code)
        tables["origins"].append({"id": make_id(f"origin {name}"), "kernel": kernel} | origin)
        tables["builds"].append({"id": make_id(f"build {name}"), "kernel": kernel})
    return tables
