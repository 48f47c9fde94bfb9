"""Oracles for the labels on nodes. Those of DeepDataFlow's five tasks read the graph alone, and
only what a network sees of it: kinds, texts, flows and positions."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from flow_oracle import OUTSIDE, Oracle, Pointers
from flow_programs import Module, flood

INSTRUCTION, VARIABLE, CONSTANT = range(3)
CONTROL, DATA, CALL, INCOMING = 0, 1, 2, 5
COMMUTING = {"add", "fadd", "mul", "fmul", "and", "or", "xor", "icmp eq", "icmp ne"} | {
    f"fcmp {test}" for test in ("oeq", "one", "ueq", "une", "ord", "uno")
}
EXPRESSIONS = set(
    "add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor fneg icmp "
    "fcmp select getelementptr extractelement insertelement shufflevector extractvalue insertvalue "
    "trunc zext sext fptoui fptosi uitofp sitofp fptrunc fpext ptrtoint ptrtoaddr inttoptr bitcast "
    "addrspacecast".split()
)


class Graph:
    def __init__(self, graph: dict[str, Any]) -> None:
        self.kinds = [node["type"] for node in graph["nodes"]]
        self.texts = [node["text"] for node in graph["nodes"]]
        self.out: dict[tuple[int, int], list[int]] = defaultdict(list)
        self.into: dict[tuple[int, int], list[int]] = defaultdict(list)
        for link in sorted(graph["links"], key=lambda link: link["position"]):
            self.out[link["flow"], link["source"]].append(link["target"])
            self.into[link["flow"], link["target"]].append(link["source"])
        self.instructions = [
            node
            for node, text in enumerate(self.texts)
            if node and self.kinds[node] == INSTRUCTION and text != "; undefined function"
        ]
        self.entries = self.out[CALL, 0]
        self.live: dict[int, set[int]] = defaultdict(set)
        self.twins: dict[int, set[int]] = {}
        self.find_live()
        self.find_twins()

    def spread(self, starts: list[int], barrier: int = -1) -> set[int]:
        return flood(starts, lambda node: [] if node == barrier else self.out[CONTROL, node])

    def trace_back(self, starts: list[int], variable: int) -> set[int]:
        made = self.into[DATA, variable]
        return flood(starts, lambda node: [] if node in made else self.into[CONTROL, node])

    def find_live(self) -> None:
        for variable in (node for node, kind in enumerate(self.kinds) if kind == VARIABLE):
            users = [user for user in self.out[DATA, variable] if self.texts[user] != "phi"]
            starts = [node for user in users for node in self.into[CONTROL, user]]
            for node in self.trace_back(starts + self.out[INCOMING, variable], variable):
                self.live[node].add(variable)

    def find_twins(self) -> None:
        groups: dict[tuple[Any, ...], set[int]] = defaultdict(set)
        for node in self.instructions:
            text, operands = self.texts[node], self.into[DATA, node]
            if text.split()[0] in EXPRESSIONS:
                type = self.texts[self.out[DATA, node][0]]
                key = text, type, *(sorted(operands) if text in COMMUTING else operands)
                self.twins[node] = groups[key]
                groups[key].add(node)

    def eligible(self) -> dict[str, set[int]]:
        return {
            "reachability": set(self.instructions),
            "dominance": self.spread(self.entries) & set(self.instructions),
            "dependence": {result for node in self.instructions for result in self.out[DATA, node]},
            "liveness": set(self.live),
            "subexpressions": {node for node, twins in self.twins.items() if len(twins) > 1},
        }

    def positive(self, task: str, root: int) -> set[int]:
        if task == "reachability":
            return self.spread([root])
        if task == "dominance":
            return self.spread(self.entries) - self.spread(self.entries, root) | {root}
        if task == "dependence":
            return flood([root], lambda node: self.into[DATA, node]) & set(self.instructions)
        return self.live[root] if task == "liveness" else self.twins[root]

    def heard(self, task: str, root: int, steps: int) -> set[int]:
        """The nodes that a message from the root can have reached, by the task's edges."""
        heard = {root}
        for _ in range(steps):
            for node in list(heard):
                if task not in ("dependence", "subexpressions"):
                    heard.update(self.out[CONTROL, node])
                if task == "subexpressions":
                    heard.update(self.out[DATA, node])
                if task == "liveness" and self.kinds[node] == INSTRUCTION:
                    heard.update(self.into[INCOMING, node], self.into[DATA, node])
                elif task in ("dependence", "subexpressions"):
                    heard.update(self.into[DATA, node])
        return heard


def graph_faults(made: dict[str, Any], counts: dict[str, int]) -> Iterator[str]:
    """`made` has the representations dataflow-graph and dataflow."""
    graph = Graph(made["dataflow-graph"])
    for task, eligible in graph.eligible().items():
        examples = [each for each in made["dataflow"]["examples"] if each["task"] == task]
        roots = {each["root"] for each in examples} & eligible
        if not len(roots) == len(examples) == min(math.ceil(len(eligible) / 10), 10):
            yield f"{task} has the wrong roots"
        for each in examples:
            counts[f"{task} examples"] += 1
            positive = graph.positive(task, each["root"])
            if sorted(positive) != each["positive"]:
                yield f"{task} from {each['root']} is {sorted(positive)}, not {each['positive']}"
            if not positive <= graph.heard(task, each["root"], each["steps"]):
                yield f"{task} from {each['root']} needs over {each['steps']} steps"


def expected_extra(oracle: Oracle, task: str, root: str | int) -> set[Any]:
    """Instructions by their numbers, variables by their names, and objects by their full names."""
    if task == "points-to":
        return oracle.pointers.of(oracle.function, str(root))
    if task == "definitions":
        return {n for _, n in oracle.definitions()[root, "reads"]} - {None}
    if task == "available":
        return {
            i for group, ready in oracle.twins(False, oracle.edges) if root in ready for i in group
        }
    if task == "constants":
        return {
            at.name for at, each in zip(oracle.code, oracle.values, strict=True) if len(each) == 1
        }
    if task == "copies":
        return {name for name in oracle.copied if oracle.origin(name) == root}
    dead = oracle.dead_code()
    return {i for i in range(len(oracle.code)) if (i, "dead") in dead or i not in oracle.running}


def extra_faults(module: Module, made: dict[str, Any], counts: dict[str, int]) -> Iterator[str]:
    """`made` has dataflow-graph and dataflow-extra, of a generated module."""
    pointers, nodes = Pointers(module), made["dataflow-graph"]["nodes"]
    functions = ["@" + each["name"] for each in made["dataflow-graph"]["graph"]["function"]]
    entries = {node["function"]: node["id"] for node in reversed(nodes[1:])}

    def local_name(node: int) -> str | int:
        if nodes[node]["type"] == INSTRUCTION:
            return int(node - entries[nodes[node]["function"]])
        return str(nodes[node]["features"]["full_text"][0].split()[-1])

    def object_name(node: int) -> str:
        function, text = functions[nodes[node]["function"]], nodes[node]["features"]["full_text"][0]
        if nodes[node]["type"] == CONSTANT:
            return "".join(re.findall(r"@[\w.]+", text)[:1])
        return f"{function}:{text.split(' = ')[0]}" if node else OUTSIDE

    for each in made["dataflow-extra"]["examples"]:
        task, root = each["task"], each["root"]
        counts[f"{task} examples"] += 1
        oracle = Oracle(pointers.functions[functions[nodes[root]["function"]]], pointers)
        expected = expected_extra(oracle, task, local_name(root))
        found = set(map(object_name if task == "points-to" else local_name, each["positive"]))
        if task == "points-to":
            expected = expected & set(map(object_name, range(len(nodes))))
        if expected != found:
            yield f"{task} from {root} is {expected}, not {found}"
