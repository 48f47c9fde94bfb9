"""Checks what the analyses say of a generated module against runs of it, compiled by Clang.

One run reports every value and every access. A second is of the module with its constants and
copies replaced and its dead code and branches removed, and must behave alike.
"""

import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import llvm
from flow_oracle import OUTSIDE, Facts, facts_in, qualified
from flow_programs import Function, Instruction, Module

HOOKS = """
declare ptr @make(i32, i32)
declare void @name(i32, ptr, i32)
declare void @visit(i32)
declare void @saw_number(i32, i32)
declare void @saw_pointer(i32, ptr)
declare void @start(ptr)
"""


def build_runtime(folder: Path) -> Path:
    source, runtime = Path(__file__).parents[1] / "analysis/flow_runtime.c", folder / "runtime.o"
    subprocess.run([llvm.tool("clang"), "-O1", "-c", source, "-o", runtime], check=True)
    return runtime


class Trial:
    def __init__(self, module: Module, report: dict[str, Any]) -> None:
        self.module, self.escaped = module, set(report["points-to"]["objects"]["escaped"])
        self.facts: dict[str, Facts] = {}
        for index, function in enumerate(module.functions):
            self.facts[function.name] = {}
            for analysis in "constants", "copies", "dead-code", "points-to":
                self.facts[function.name] |= facts_in(report[analysis]["functions"][index])
        self.numbers = {at: i for f in module.functions for i, at in enumerate(f.instructions())}
        self.codes = {OUTSIDE: 0}
        self.watched: dict[int, tuple[Function, int]] = {}

    def code(self, name: str) -> int:
        return self.codes.setdefault(name, len(self.codes))

    def fact(self, function: Function, at: Instruction, key: str) -> Any:
        return self.facts[function.name].get((self.numbers[at], key))

    def hooked(self, function: Function, label: str, block: list[Instruction]) -> Iterator[str]:
        """Memory is never released, so that a pointer may outlive its function."""
        phis = sum(at.op == "phi" for at in block)
        for i, at in enumerate(block):
            if i == phis:
                yield f"call void @visit(i32 {self.code(qualified(function, label))})"
            made = self.code(qualified(function, at.name)) if at.size else 0
            yield f"{at.name} = call ptr @make(i32 {made}, i32 {at.size})" if made else at.text()

    def observed(self, function: Function, label: str) -> Iterator[str]:
        *body, last = self.hooked(function, label, function.blocks[label])
        yield from body
        for at in function.blocks[label]:
            code = len(self.watched)
            self.watched[code] = function, self.numbers[at]
            if at.name and at.type == "ptr":
                yield f"call void @saw_pointer(i32 {code}, ptr {at.name})"
            elif self.fact(function, at, "constant") is not None:
                yield f"{at.name}.seen = {'zext' if at.type == 'i1' else 'bitcast'} " + (
                    f"{at.type} {at.name} to i32"
                )
                yield f"call void @saw_number(i32 {code}, i32 {at.name}.seen)"
        yield last

    def rewritten(self, function: Function, at: Instruction, label: str) -> Instruction:
        facts, makers = self.facts[function.name], {i.name: i for i in function.instructions()}

        def value(name: str) -> str:
            known = [self.fact(function, makers[name], key) for key in ("constant", "copy_of")]
            return next((str(each) for each in known if each is not None), name)

        def is_taken(source: str) -> bool:
            never = self.fact(function, function.blocks[source][-1], "never_to") or ()
            return (source, "never_runs") not in facts and label not in never

        operands = [value(each) if each in makers else each for each in at.operands]
        if at.op == "phi":
            kept = [(v, b) for v, b in zip(operands, at.blocks, strict=True) if is_taken(b)]
            return replace(at, operands=[v for v, _ in kept], blocks=[b for _, b in kept])
        never = self.fact(function, at, "never_to") or ()
        return replace(
            at, operands=operands, blocks=["%no" if b in never else b for b in at.blocks]
        )

    def optimized(self, function: Function, label: str) -> Iterator[str]:
        block = function.blocks[label]
        if (label, "never_runs") in self.facts[function.name]:
            yield "unreachable"
        else:
            kept = [at for at in block if not self.fact(function, at, "dead")]
            yield from self.hooked(
                function, label, [self.rewritten(function, i, label) for i in kept]
            )
        if label == "%b0":
            yield from ("no:", "call void @visit(i32 0)", "unreachable")

    def run(self, text: str, runtime: Path) -> list[list[str]]:
        sizes = {"i32": 4, "ptr": 8, "[4 x i32]": 16}
        named = [(name, sizes[each.type]) for name, each in self.module.variables.items()]
        named += [(function.name, 1) for function in self.module.functions]
        start = [f"call void @name(i32 {self.code(n)}, ptr {n}, i32 {size})" for n, size in named]
        start += [
            f"call void @start(ptr {f.name})" for f in self.module.functions if not f.is_internal
        ]
        source, program = runtime.with_name("trial.ll"), runtime.with_name("trial")
        source.write_text(
            "\n".join([text, HOOKS, "define i32 @main() {", *start, "ret i32 0", "}"])
        )
        subprocess.run([llvm.tool("clang"), "-w", source, runtime, "-o", program], check=True)
        return [line.split() for line in subprocess.check_output([program], text=True).splitlines()]

    def faults(self, runtime: Path, counts: dict[str, int]) -> Iterator[str]:
        events = self.run(self.module.text(self.observed), runtime)
        names = list(self.codes)
        for kind, code, seen in (event for event in events if event[0] != "trace"):
            function, number = self.watched[int(code)]
            counts[f"{kind}s seen"] += 1
            claim = self.facts[function.name][
                number, "constant" if kind == "number" else "points_to"
            ]
            if kind == "number":
                right = claim == int(seen)
            else:
                seen = names[int(seen)]
                right = seen.removeprefix(function.name + ":") in claim or (
                    OUTSIDE in claim and seen in self.escaped
                )
            if not right:
                yield f"{function.name} #{number} was {seen}, not {claim}"
        traces = [event for event in events if event[0] == "trace"]
        counts["runs compared"] += len(traces)
        if self.run(self.module.text(self.optimized), runtime) != traces:
            yield "the optimized module behaves differently"
