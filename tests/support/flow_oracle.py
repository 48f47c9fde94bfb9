"""The dataflow analyses by their definitions: searches of paths, and repetition until nothing
changes. They read the generator's data, and share nothing with the product but docs/dataflow.md."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from flow_programs import ARGUMENTS, Function, Instruction, Module, dominators, flood

OUTSIDE, VARIES = "outside", "varies"
Edge = tuple[str, str]
Facts = dict[tuple[str | int, str], Any]  # by a block or an instruction's number, and a key
COMMUTING = {"add", "mul", "and", "or", "xor", "icmp eq", "icmp ne"}
NOT_EXPRESSIONS = {"alloca", "load", "store", "call", "phi", "br", "switch", "ret"}
MEMCPY = "@llvm.memcpy.p0.p0.i64"


def qualified(function: Function, value: str) -> str:
    return f"{function.name}:{value}" if value[0] == "%" else value


class Pointers:
    """Andersen's rules, applied to everything until no set grows."""

    def __init__(self, module: Module) -> None:
        self.module, self.functions = module, {f.name: f for f in module.functions}
        self.sets: dict[str, set[str]] = defaultdict(set)
        self.holds: dict[str, set[str]] = defaultdict(set)
        self.escaped = {OUTSIDE} | {f.name for f in module.functions if not f.is_internal}
        self.escaped |= {name for name, each in module.variables.items() if not each.is_internal}
        for name, each in module.variables.items():
            self.holds[name] = {each.initial} if each.type == "ptr" else set()
        before = -1
        while before != (before := self.size()):
            self.close_escapes()
            for function in module.functions:
                for instruction in function.instructions():
                    self.apply(function, instruction)
        passed = [f"{name}:{end}" for name in self.functions for end in ("%p", "%h", "return")]
        roots = self.escaped.union(module.variables, *(self.sets[each] for each in passed))
        self.shared = flood(roots, self.holds.__getitem__)

    def size(self) -> int:
        return sum(map(len, [self.escaped, *self.sets.values(), *self.holds.values()]))

    def of(self, function: Function, value: str) -> set[str]:
        return {value} if value[0] == "@" else self.sets[qualified(function, value)]

    def close_escapes(self) -> None:
        for each in list(self.escaped):
            self.holds[each].add(OUTSIDE)
            self.escaped |= self.holds[each] | self.sets[f"{each}:return"]
            for argument in ("%p", "%h") if each in self.functions else ():
                self.sets[f"{each}:{argument}"].add(OUTSIDE)

    def load(self, pointer: set[str]) -> set[str]:
        return {held for each in pointer for held in self.holds[each]}

    def store(self, pointer: set[str], value: set[str]) -> None:
        for each in list(pointer):
            (self.escaped if each == OUTSIDE else self.holds[each]).update(value)

    def apply(self, function: Function, at: Instruction) -> None:
        given = [self.of(function, value) for value in at.operands]
        result = self.of(function, at.name) if at.type == "ptr" and at.name else set()
        if at.size:
            result.add(qualified(function, at.name))
        elif at.op == "load" and at.type != "i32":
            (result if at.type == "ptr" else self.escaped).update(self.load(given[0]))
        elif at.op == "store" and at.type != "i32":
            self.store(given[1], given[0] if at.type == "ptr" else {OUTSIDE})
        elif at.op in ("phi", "select", "getelementptr"):
            result.update(*given)
        elif at.op in ("ptrtoint", "inttoptr"):
            self.escaped |= given[0]
            result.add(OUTSIDE)
        elif at.op == "ret":
            self.sets[f"{function.name}:return"] |= given[0]
        elif at.op == "call" and at.operands[0] == MEMCPY:
            self.store(given[1], self.load(given[2]))
        elif at.op == "call":
            for callee in given[0]:
                if callee in self.functions:
                    self.sets[f"{callee}:%p"] |= given[2]
                    self.sets[f"{callee}:%h"] |= given[3]
                    result |= self.sets[f"{callee}:return"]
                else:
                    self.escaped.update(*given[1:])
                    result.add(OUTSIDE)


def through(at: Instruction, writes: bool) -> str:
    """The pointer that an instruction reads or writes through, or ""."""
    if at.op == "call" and at.operands[0] == MEMCPY:
        return at.operands[1 if writes else 2]
    if at.op == "call":
        return at.name if at.size and writes else ""
    return at.operands[-1] if at.op == ("store" if writes else "load") else ""


def anywhere(at: Instruction, writes: bool) -> bool:
    harmless = (MEMCPY, "@hash", "@peek") if writes else (MEMCPY, "@hash")
    return at.op == "call" and at.operands[0] not in harmless


def wrapped(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def compute(op: str, a: int, b: int) -> int:
    return wrapped(
        {
            "add": a + b,
            "sub": a - b,
            "mul": a * b,
            "and": a & b,
            "or": a | b,
            "xor": a ^ b,
            "icmp eq": a == b,
            "icmp ne": a != b,
            "icmp slt": a < b,
            "icmp ugt": a % 2**32 > b % 2**32,
        }[op]
    )


class Oracle:
    """Of one function. Each analysis gives what `analyze` should, with sets for lists."""

    def __init__(self, function: Function, pointers: Pointers) -> None:
        self.function, self.pointers, self.code = function, pointers, function.instructions()
        self.homes = [label for label, block in function.blocks.items() for _ in block]
        self.first = {label: self.homes.index(label) for label in function.blocks}
        self.last = {label: i for i, label in enumerate(self.homes)}
        self.targets = {label: block[-1].blocks for label, block in function.blocks.items()}
        self.edges = {(label, to) for label, each in self.targets.items() for to in each}
        self.numbers = {at.name: i for i, at in enumerate(self.code) if at.name}
        used = [through(at, writes) for at in self.code for writes in (False, True)]
        self.places = {OUTSIDE}.union(*(self.pointees(each) for each in used if each))
        self.touched = [
            [self.footprint(at, writes) for at in self.code] for writes in (False, True)
        ]
        self.whole = [self.is_whole(at) for at in self.code]
        self.propagate()

    def pointees(self, pointer: str) -> set[str]:
        return self.pointers.of(self.function, pointer) or {OUTSIDE}

    def local(self, place: str) -> str:
        return place.removeprefix(self.function.name + ":")

    def footprint(self, at: Instruction, writes: bool) -> set[str]:
        places = set(self.pointees(through(at, writes))) if through(at, writes) else set()
        if OUTSIDE in places:
            places |= self.places & self.pointers.escaped
        return places | self.places & self.pointers.shared if anywhere(at, writes) else places

    def is_whole(self, at: Instruction) -> bool:
        if at.op not in ("load", "store") or len(self.pointees(at.operands[-1])) > 1:
            return False
        (place,), size = self.pointees(at.operands[-1]), 4 if at.type == "i32" else 8
        if place in self.pointers.module.variables:
            return {"i32": 4, "ptr": 8}.get(self.pointers.module.variables[place].type) == size
        maker = self.numbers.get(self.local(place))
        return (
            maker is not None
            and (self.code[maker].op, self.code[maker].size, self.homes[maker])
            == ("alloca", size, "%b0")
            and (place not in self.pointers.shared or at.operands[-1] == self.local(place))
        )

    def after(self, edges: set[Edge]) -> list[list[int]]:
        return [
            [self.first[to] for to in at.blocks if (home, to) in edges]
            if i == self.last[home]
            else [i + 1]
            for i, (at, home) in enumerate(zip(self.code, self.homes, strict=True))
        ]

    @staticmethod
    def spread(after: list[list[int]], starts: Iterable[int], stops: set[int]) -> set[int]:
        """The instructions that paths come to before they have passed a stop."""
        return flood(starts, lambda i: [] if i in stops else after[i])

    def reachability(self) -> Facts:
        reached = flood(["%b0"], self.targets.__getitem__)
        facts: Facts = {(block, "reachable"): block in reached for block in self.targets}
        for block, each in self.targets.items():
            facts[block, "reaches"] = flood(each, self.targets.__getitem__)
        return facts

    def dominance(self) -> Facts:
        above, facts = dominators(self.targets), Facts()
        for block, each in above.items():
            facts[block, "dominators"] = each
            for other in each - {block}:
                if above[other] == each - {block}:
                    facts[block, "immediate"] = other
            facts[block, "frontier"] = {
                to
                for source, to in self.edges
                if block in above.get(source, ()) and (block == to or block not in above[to])
            }
        return facts

    def liveness(self) -> Facts:
        after, facts = self.after(self.edges), defaultdict[tuple[str | int, str], set[str]](set)
        before = [[i for i, each in enumerate(after) if n in each] for n in range(len(after))]
        for name in [*ARGUMENTS, *self.numbers]:
            users = {i for i, at in enumerate(self.code) if name in at.operands and at.op != "phi"}
            starts = [i for user in users for i in before[user]] + [
                self.last[source]
                for at in self.code
                if at.op == "phi"
                for value, source in zip(at.operands, at.blocks, strict=True)
                if value == name
            ]
            made = {self.numbers.get(name, -1)}
            live = self.spread(before, starts, made)
            for i in live:
                facts[i, "live"].add(name)
            for block in self.targets:
                if self.last[block] in live:
                    facts[block, "out"].add(name)
                if self.first[block] in users | live - made:
                    facts[block, "in"].add(name)
        return dict(facts)

    def reaching(self, writes: bool, edges: set[Edge]) -> list[set[tuple[str, int | None]]]:
        """The accesses that reach each instruction."""
        after = self.after(edges)
        arriving: list[set[tuple[str, int | None]]] = [set() for _ in self.code]
        reached = self.spread(after, [0], set())
        for place in self.places:
            stops = {i for i in reached if self.whole[i] and place in self.touched[True][i]}
            for source in [None, *(i for i in reached if place in self.touched[writes][i])]:
                for i in self.spread(after, [0] if source is None else after[source], stops):
                    arriving[i].add((place, source))
        return arriving

    def definitions(self) -> Facts:
        facts: Facts = {}
        arriving = self.reaching(True, self.edges)
        for block in self.targets:
            for key, i in ("in", self.first[block]), ("out", self.last[block]):
                facts[block, key] = {(self.local(place), at) for place, at in arriving[i]}
        for i, at in enumerate(self.code):
            read = set() if anywhere(at, False) else self.touched[False][i]
            facts[i, "reads"] = {
                (self.local(place), n) for place, n in arriving[i] if place in read
            }
        return facts

    def dependence(self) -> Facts:
        facts: Facts = {}
        arriving = [self.reaching(writes, self.edges) for writes in (False, True)]
        for i, at in enumerate(self.code):
            facts[i, "uses"] = {
                self.numbers[value] for value in at.operands if value in self.numbers
            }
            for key, earlier, later in ("flow", 1, 0), ("anti", 0, 1), ("output", 1, 1):
                sources = {
                    n for place, n in arriving[earlier][i] if place in self.touched[later][i]
                }
                facts[i, key] = sources - {None}
        return facts

    def twins(self, stores: bool, edges: set[Edge]) -> Iterator[tuple[list[int], set[int]]]:
        """Equal instructions, and where every path from the entry brings one's result."""
        groups, after = defaultdict(list), self.after(edges)
        for i, at in enumerate(self.code):
            if at.op == "store" if stores else at.op == "load" or at.op not in NOT_EXPRESSIONS:
                operands = sorted(at.operands) if at.op in COMMUTING else at.operands
                groups[at.op, at.type, *operands].append(i)
        reached = self.spread(after, [0], set())
        for group in groups.values():
            places = self.touched[stores][group[0]]
            killers = [i for i in reached if self.touched[True][i] & places and i not in group]
            starts = [0, *(n for i in killers for n in after[i])]
            yield group, reached - self.spread(after, starts, set(group))

    def available(self) -> Facts:
        facts: Facts = defaultdict(set)
        for group, ready in self.twins(False, self.edges):
            name = self.code[group[0]].name
            facts.update({(i, "same_as"): name for i in group[1:]})
            facts.update({(i, "redundant"): True for i in group if i in ready})
            for block in self.targets:
                for key, i in ("in", self.first[block]), ("out", self.last[block]):
                    facts[block, key] |= {name} if i in ready else set()
        return facts

    def value(self, operand: str) -> set[Any]:
        """Empty before it is computed; one number; or more if it varies."""
        if operand in self.numbers:
            return self.values[self.numbers[operand]]
        return {VARIES, None} if operand[0] in "%@" else {int(operand)}

    def choices(self, i: int) -> list[str]:
        """The operands that a phi, a select or a load is known to choose from."""
        at = self.code[i]
        if at.op == "phi":
            pairs = zip(at.operands, at.blocks, strict=True)
            return [value for value, source in pairs if (source, self.homes[i]) in self.taken]
        if at.op == "select":
            return [at.operands[1 + n] for n in (0, 1) if self.may_be(at.operands[0], 1 - n)]
        return [self.forwarded[i]] if i in self.forwarded else []

    def may_be(self, operand: str, number: int) -> bool:
        return len(self.value(operand)) > 1 or number in self.value(operand)

    def evaluate(self, i: int) -> set[Any]:
        at, given = self.code[i], [self.value(each) for each in self.code[i].operands]
        if at.op in ("phi", "select") or i in self.forwarded:
            return set().union(*map(self.value, self.choices(i)))
        if at.op == "load" and self.whole[i]:
            writers = [n for n in self.writers[i] if n is None or n in self.running]
            if all(
                n is not None and self.whole[n] and self.code[n].type == at.type for n in writers
            ):
                stored = [self.code[n].operands[0] for n in writers if n is not None]
                return set().union(*map(self.value, stored))
        if at.op not in NOT_EXPRESSIONS and all(len(each) < 2 for each in given):
            return {compute(at.op, a, b) for a in given[0] for b in given[-1]}
        return {VARIES, None}

    def leads_to(self, at: Instruction) -> list[str]:
        test = self.value(at.operands[0]) if at.operands else {1}
        if at.op == "ret" or len(test) > 1:
            return at.blocks
        if at.op == "br":
            return [at.blocks[1 - each] for each in test]
        return [at.blocks[each + 1 if 0 <= each < len(at.blocks) - 1 else 0] for each in test]

    def follow(self, edges: set[Edge]) -> None:
        arriving = self.reaching(True, edges)
        self.writers = [
            {n for place, n in each if place in self.touched[False][i]}
            for i, each in enumerate(arriving)
        ]
        self.forwarded = {
            i: store.operands[0]
            for group, ready in self.twins(True, edges)
            for store in [self.code[group[0]]]
            for i, at in enumerate(self.code)
            if i in ready
            and (at.op, at.type, at.operands) == ("load", store.type, store.operands[1:])
        }

    def propagate(self) -> None:
        self.taken: set[Edge] = self.edges
        edges = None
        while edges != (edges := self.taken):
            self.follow(edges)
            self.taken, before = set(), -1
            self.values: list[set[Any]] = [set() for _ in self.code]
            while before != (before := len(self.taken) + sum(map(len, self.values))):
                entered = {"%b0"} | {to for _, to in self.taken}
                self.running = {i for i, home in enumerate(self.homes) if home in entered}
                for i in self.running:
                    self.values[i] |= self.evaluate(i)
                    if len(self.values[i]) > 1:
                        self.values[i] = {VARIES, None}
                    if i == self.last[self.homes[i]]:
                        self.taken |= {(self.homes[i], to) for to in self.leads_to(self.code[i])}
        self.find_copies()

    def find_copies(self) -> None:
        self.copied: dict[str, str] = {}
        before = -1
        while before != (before := len(self.copied)):
            for i in self.running:
                name = self.code[i].name
                origins = {self.origin(each) for each in self.choices(i)} - {name}
                if len(origins) == 1 and len(self.values[i]) > 1 and name not in self.copied:
                    (self.copied[name],) = origins

    def origin(self, value: str) -> str:
        return self.origin(self.copied[value]) if value in self.copied else value

    def branches(self) -> Facts:
        facts: Facts = {}
        for block, i in self.last.items():
            if i in self.running:
                facts[i, "never_to"] = {to for by, to in self.edges - self.taken if by == block}
            else:
                facts[block, "never_runs"] = True
        return facts

    def constants(self) -> Facts:
        known = {(i, "constant"): min(each) for i, each in enumerate(self.values) if len(each) == 1}
        return self.branches() | Facts(known.items())

    def copies(self) -> Facts:
        return self.branches() | {(self.numbers[n], "copy_of"): self.origin(n) for n in self.copied}

    def needs(self, i: int) -> list[int]:
        at = self.code[i]
        used = self.choices(i) if at.op == "phi" else at.operands
        origins = [self.origin(each) for each in used if len(self.value(each)) > 1]
        read = [] if anywhere(at, False) else [n for n in self.writers[i] if n in self.running]
        return [self.numbers[each] for each in origins if each in self.numbers] + read

    def dead_code(self) -> Facts:
        roots = [
            i
            for i in self.running
            if i == self.last[self.homes[i]] or self.touched[True][i] & self.pointers.shared
        ]
        return self.branches() | {
            (i, "dead"): True for i in self.running - flood(roots, self.needs)
        }

    def points_to(self) -> Facts:
        names = ["%p", "%h"] + [at.name for at in self.code if at.name and at.type == "ptr"]
        return {
            (self.numbers.get(name, name), "points_to"): set(
                map(self.local, self.pointers.of(self.function, name))
            )
            for name in names
        }


def facts_in(function: dict[str, Any]) -> Facts:
    """What the product printed of a function, in the oracle's shape."""
    facts: Facts = {
        (name, "points_to"): each for name, each in function.get("points_to", {}).items()
    }
    for block in function["blocks"]:
        for place, each in [(block["name"], block)] + [
            (i["number"], i) for i in block["instructions"]
        ]:
            for key in each.keys() - {"name", "instructions", "number", "text"}:
                facts[place, key] = each[key]
    return {
        key: {tuple(m) if isinstance(m, list) else m for m in each}
        if isinstance(each, list)
        else each
        for key, each in facts.items()
    }


def differences(module: Module, report: dict[str, Any], counts: dict[str, int]) -> Iterator[str]:
    """Where a report of all the analyses is wrong. `counts` gains the facts that were compared."""
    pointers = Pointers(module)
    if set(report["points-to"]["objects"]["escaped"]) != pointers.escaped - {OUTSIDE}:
        yield "other objects escape"
    for name, held in report["points-to"]["objects"]["holds"].items():
        if set(held) != pointers.holds[name]:
            yield f"{name} holds {pointers.holds[name]}, not {held}"
    for index, function in enumerate(module.functions):
        oracle = Oracle(function, pointers)
        for analysis, printed in report.items():
            expected = getattr(oracle, analysis.replace("-", "_"))()
            found = facts_in(printed["functions"][index])
            for key in expected.keys() | found.keys():
                want, got = expected.get(key, set()), found.get(key, set())
                counts[analysis] += len(want) if isinstance(want, set) else 1
                if want != got:
                    yield f"{analysis}: {function.name} {key} is {want}, not {got}"
