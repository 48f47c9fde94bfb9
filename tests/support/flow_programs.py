"""Random programs in LLVM's IR, kept as data for the oracles of the dataflow analyses.

Control flow is arbitrary: irreducible, with switches, repeated edges and blocks that nothing
reaches. No run has undefined behaviour, so each value has a kind: `int`; `cell`, a pointer to an
int; `holder`, a pointer to a cell's address; `array`; or `code`, a pointer to a function.
"""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

DECLARATIONS = """
declare ptr @malloc(i64)
declare ptr @trade(ptr)
declare void @later(ptr)
declare void @emit(i32)
declare i32 @peek(ptr) memory(read) nounwind willreturn
declare i32 @hash(i32) memory(none) nounwind willreturn
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
"""
ARGUMENTS = {"%n": "int", "%p": "cell", "%h": "holder"}
Pool = dict[str, list[str]]
Node = TypeVar("Node")


@dataclass(eq=False)
class Instruction:
    op: str
    form: str  # its text, with a field for each operand
    operands: list[str]
    name: str = ""
    type: str = "void"  # of the result, or of what is stored
    blocks: list[str] = field(default_factory=list)  # a terminator's targets; a phi's sources
    size: int = 0  # of the object that it makes

    def text(self) -> str:
        start = f"{self.name} = " if self.name else ""
        if self.op == "phi":
            pairs = zip(self.operands, self.blocks, strict=True)
            return start + f"phi {self.type} " + ", ".join(f"[ {v}, {b} ]" for v, b in pairs)
        return start + self.form.format(*self.operands, *self.blocks)


@dataclass
class Function:
    name: str
    is_internal: bool
    blocks: dict[str, list[Instruction]]

    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks.values() for each in block]


@dataclass
class Variable:
    is_internal: bool
    type: str
    initial: str


@dataclass
class Module:
    functions: list[Function] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)

    def text(self, lines: Callable[[Function, str], Iterable[str]] | None = None) -> str:
        """`lines` may stand in for the instructions of a block."""
        out = [DECLARATIONS]
        for name, each in self.variables.items():
            out.append(
                f"{name} = {'internal ' * each.is_internal}global {each.type} {each.initial}"
            )
        for function in self.functions:
            linkage = "internal " * function.is_internal
            out.append(f"define {linkage}ptr {function.name}(i32 %n, ptr %p, ptr %h) {{")
            for label, block in function.blocks.items():
                out.append(f"{label[1:]}:")
                out.extend(lines(function, label) if lines else (i.text() for i in block))
            out.append("}")
        return "\n".join(out) + "\n"


def flood(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """All that the starts lead to, and they themselves."""
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        for each in step(waiting.pop()):
            if each not in seen:
                seen.add(each)
                waiting.append(each)
    return seen


def dominators(targets: dict[str, list[str]]) -> dict[str, set[str]]:
    """Of each block that is reached: those without which it is not."""

    def reached(without: str) -> set[str]:
        return flood(["%b0"], lambda block: [] if block == without else targets[block])

    spared = {block: reached(block) for block in reached("")}
    return {b: {d for d in spared if d == b or b not in spared[d]} for b in spared}


class Writer:
    """Writes one function."""

    def __init__(self, rng: random.Random, known: Pool) -> None:
        self.rng, self.count = rng, 0
        self.pool = {kind: list(values) for kind, values in known.items()}
        for name, kind in ARGUMENTS.items():
            self.pool[kind].append(name)
        self.block: list[Instruction] = []
        self.earlier: list[tuple[Instruction, str]] = []

    def pick(self, kind: str) -> str:
        if kind == "int" and self.rng.random() < 0.35:
            return str(self.rng.choice([0, 1, 1, 2, 3, -1]))
        values = self.pool[kind]
        return self.rng.choice(values[-4:] if self.rng.random() < 0.5 else values)

    def add(self, op: str, form: str, *operands: str, type: str = "void", kind: str = "") -> str:
        self.count += 1
        name = f"%v{self.count}" if type != "void" and op != "store" else ""
        self.block.append(Instruction(op, form, list(operands), name, type))
        if kind:
            self.pool[kind].append(name)
            self.earlier.append((self.block[-1], kind))
        return name

    def store(self, type: str, value: str, pointer: str) -> None:
        self.add("store", f"store {type} {{}}, ptr {{}}", value, pointer, type=type)

    def load(self, type: str, pointer: str, kind: str = "") -> str:
        return self.add("load", f"load {type}, ptr {{}}", pointer, type=type, kind=kind)

    def call(self, callee: str, type: str, *arguments: tuple[str, str], kind: str = "") -> str:
        fields = ", ".join(f"{each} {{{i + 1}}}" for i, (each, _) in enumerate(arguments))
        values = [value for _, value in arguments]
        return self.add(
            "call", f"call {type} {{0}}({fields})", callee, *values, type=type, kind=kind
        )

    def test(self) -> str:
        op = "icmp " + self.rng.choice(["eq", "ne", "slt", "ugt"])
        return self.add(op, op + " i32 {}, {}", self.pick("int"), self.pick("int"), type="i1")

    def arithmetic(self) -> None:
        op = self.rng.choice(["add", "sub", "mul", "and", "or", "xor"])
        self.add(op, op + " i32 {}, {}", self.pick("int"), self.pick("int"), type="i32", kind="int")

    def repeat(self) -> None:
        """An earlier instruction again, perhaps with its operands exchanged."""
        known = {value for values in self.pool.values() for value in values}
        usable = [
            (each, kind)
            for each, kind in self.earlier
            if each.op not in ("alloca", "call", "phi")
            and all(value in known or value[0] != "%" for value in each.operands)
        ]
        if usable:
            each, kind = self.rng.choice(usable)
            order = self.rng.choice([1, -1]) if each.type == "i32" else 1
            self.add(each.op, each.form, *each.operands[::order], type=each.type, kind=kind)

    def select(self) -> None:
        kind = self.rng.choice(["int", "int", "cell", "holder", "code"])
        type = "i32" if kind == "int" else "ptr"
        form = f"select i1 {{}}, {type} {{}}, {type} {{}}"
        self.add(
            "select", form, self.test(), self.pick(kind), self.pick(kind), type=type, kind=kind
        )

    def make(self, heap: bool = False) -> None:
        kind = self.rng.choice(["cell", "cell", "cell", "holder", "array"])
        type, size = {"cell": ("i32", 4), "holder": ("ptr", 8), "array": ("[4 x i32]", 16)}[kind]
        if heap:
            name = self.call("@malloc", "ptr", ("i64", str(size)), kind=kind)
        else:
            name = self.add("alloca", f"alloca {type}", type="ptr", kind=kind)
        self.block[-1].size = size
        if kind == "holder":
            self.store("ptr", self.pick("cell"), name)
        elif kind == "cell" and self.rng.random() < 0.7:
            self.store("i32", self.pick("int"), name)

    def index(self) -> None:
        place = self.add("and", "and i32 {}, {}", self.pick("int"), "3", type="i32", kind="int")
        form = "getelementptr i32, ptr {}, i32 {}"
        self.add("getelementptr", form, self.pick("array"), place, type="ptr", kind="cell")

    def disguise(self) -> None:
        """A pointer travels as an integer or as bytes."""
        way = self.rng.randrange(3)
        if way == 0:
            number = self.add("ptrtoint", "ptrtoint ptr {} to i64", self.pick("cell"), type="i64")
            self.add("inttoptr", "inttoptr i64 {} to ptr", number, type="ptr", kind="cell")
        elif way == 1:
            self.store("i64", self.load("i64", self.pick("holder")), self.pick("holder"))
        else:
            kind, size = self.rng.choice([("holder", "8"), ("cell", "4")])
            ends = [("ptr", self.pick(kind)) for _ in range(2)]
            self.call("@llvm.memcpy.p0.p0.i64", "void", *ends, ("i64", size), ("i1", "0"))

    def call_inside(self) -> None:
        arguments = [("i32" if k == "int" else "ptr", self.pick(k)) for k in ARGUMENTS.values()]
        self.call(self.pick("code"), "ptr", *arguments, kind="cell")

    def call_outside(self) -> None:
        callee, type, kind, given = self.rng.choice(
            [
                ("@trade", "ptr", "cell", "cell"),
                ("@later", "void", "", "code"),
                ("@emit", "void", "", "int"),
                ("@peek", "i32", "int", "cell"),
                ("@hash", "i32", "int", "int"),
            ]
        )
        self.call(callee, type, ("i32" if given == "int" else "ptr", self.pick(given)), kind=kind)

    def statement(self) -> None:
        weighted: list[tuple[int, Callable[[], object]]] = [
            (12, self.arithmetic),
            (8, self.repeat),
            (4, self.select),
            (12, lambda: self.store("i32", self.pick("int"), self.pick("cell"))),
            (12, lambda: self.load("i32", self.pick("cell"), "int")),
            (3, lambda: self.store("ptr", self.pick("cell"), self.pick("holder"))),
            (3, lambda: self.load("ptr", self.pick("holder"), "cell")),
            (2, lambda: self.make(heap=self.rng.random() < 0.5)),
            (2, self.index),
            (1, self.disguise),
            (2, self.call_inside),
            (2, self.call_outside),
        ]
        self.rng.choices([each for _, each in weighted], [weight for weight, _ in weighted])[0]()

    def leave(self, targets: list[str]) -> None:
        if not targets:
            self.add("ret", "ret ptr {}", self.pick("cell"))
        elif len(targets) == 1:
            self.add("br", "br label {}")
        elif len(targets) == 2:
            self.add("br", "br i1 {}, label {}, label {}", self.test())
        else:
            cases = " ".join(f"i32 {i}, label {{}}" for i in range(len(targets) - 1))
            self.add("switch", f"switch i32 {{}}, label {{}} [ {cases} ]", self.pick("int"))
        self.block[-1].blocks = targets


def draw_targets(rng: random.Random, count: int) -> dict[str, list[str]]:
    def target(block: int) -> str:
        near = rng.random() < 0.6
        return f"%b{min(block + rng.randint(1, 2), count - 1) if near else rng.randrange(1, count)}"

    fans = (
        [rng.choice([1, 2, 2, 3])] + rng.choices([0, 1, 1, 1, 2, 2, 2, 2, 3, 5], k=count - 2) + [0]
    )
    return {f"%b{i}": [target(i) for _ in range(fan)] for i, fan in enumerate(fans[:count])}


def draw_blocks(rng: random.Random, known: Pool, most: int) -> dict[str, list[Instruction]]:
    targets = draw_targets(rng, rng.randint(2, most))
    above = dominators(targets)
    writer = Writer(rng, known)
    blocks: dict[str, list[Instruction]] = {label: [] for label in targets}
    pools, phis = {"": writer.pool}, []
    for label in sorted(targets, key=lambda b: len(above.get(b, targets))):
        nearest = max(above.get(label, {"%b0"}) - {label}, key=lambda b: len(above[b]), default="")
        writer.pool = pools[label] = {kind: list(each) for kind, each in pools[nearest].items()}
        writer.block = blocks[label]
        sources = [block for block, each in targets.items() for to in each if to == label]
        for kind in rng.choices(
            ["int"] * 4 + ["cell", "holder"], k=rng.randrange(3) * bool(sources)
        ):
            writer.add("phi", "", type="i32" if kind == "int" else "ptr", kind=kind)
            writer.block[-1].blocks = sources
            phis.append((writer.block[-1], kind))
        for _ in range(rng.randint(1, 5) * (label == "%b0")):
            writer.make()
        for _ in range(rng.randrange(6)):
            writer.statement()
        writer.leave(targets[label])
    for phi, kind in phis:
        chosen: dict[str, str] = {}
        for source in dict.fromkeys(phi.blocks):
            writer.pool = pools[source]
            shared = [v for v in chosen.values() if v[0] != "%" or v in writer.pool[kind]]
            chosen[source] = shared[0] if shared and rng.random() < 0.4 else writer.pick(kind)
        phi.operands = [chosen[source] for source in phi.blocks]
    return blocks


def draw_module(seed: int, programs: int, most_blocks: int = 12) -> Module:
    """Programs of three functions each, which meet only in code outside the module."""
    rng, module = random.Random(seed), Module()
    for p in range(programs):
        names = [f"@f{p}.{i}" for i in range(3)]
        cells = [f"@cell{p}.{i}" for i in range(2)]
        known = {"int": [], "cell": cells, "holder": [f"@holder{p}"], "array": [f"@array{p}"]}
        described = [(cell, "i32", "7") for cell in cells] + [
            (f"@holder{p}", "ptr", cells[0]),
            (f"@array{p}", "[4 x i32]", "zeroinitializer"),
        ]
        for name, type, initial in described:
            module.variables[name] = Variable(rng.random() < 0.8, type, initial)
        for i, name in enumerate(names):
            blocks = draw_blocks(rng, {**known, "code": names}, most_blocks)
            module.functions.append(Function(name, i > 0 and rng.random() < 0.6, blocks))
    return module
