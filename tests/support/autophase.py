"""AutoPhase's 56 features, counted from a module's text and not through LLVM's API."""

import re
import subprocess
from collections import Counter

from llvm import tool

BINARY = "add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor".split()
UNARY = """alloca load va_arg extractvalue freeze fneg trunc zext sext fptoui fptosi uitofp sitofp
    fptrunc fpext ptrtoint inttoptr bitcast addrspacecast""".split()
LATER = "bitcast br call getelementptr icmp lshr load mul or phi ret sext select shl store sub"


def blocks_of(body):
    """Each block's label, and its instructions as (opcode, the rest) on one line each."""
    blocks = {}
    body = re.sub(r"\n(   +|  (?=\]))", " ", re.sub(r"\s*;.*", "", body))
    label = "entry"
    for line in filter(None, body.splitlines()):
        if not line.startswith(" "):
            label = line.rstrip(":")
            continue
        line = re.sub(r"^  (%\S+ = )?((must|no)?tail )?", "", line)
        blocks.setdefault(label, []).append(line.partition(" ")[::2])
    return blocks


def without_nested_constants(rest):
    rest = re.sub(r"getelementptr [a-z ]*\([^()]*\)|splat \([^()]*\)", "@nested", rest)
    return re.sub(r"<(?!\d+ x )[^<>]*>", "@nested", re.sub(r"range\([^()]*\) ", "", rest))


def integer_constants(opcode, rest):
    """As (width, value). A phi's operands, and a binary operator's second, repeat no type."""
    rest = without_nested_constants(rest)
    number = r"(-?\d+|true|false)\b"
    found = re.findall(r"\bi(\d+) (?:(?:noundef|zeroext|signext) )*" + number, rest)
    scalar = re.match(r"(?:[a-z]+ )*i(\d+) ", rest)
    if scalar and opcode == "phi":
        found = [(scalar[1], value) for value in re.findall(r"\[ " + number, rest)]
    elif scalar and opcode in [*BINARY, "icmp"]:
        found += [(scalar[1], value) for value in re.findall(", " + number, rest)]
    elif opcode == "alloca" and not found:
        found = [("32", "1")]
    return [(int(width), int({"true": 1, "false": 0}.get(v, v))) for width, v in found]


def has_constant(rest):
    operands = without_nested_constants(rest).split(", ")[:2]
    return not all(operand.split()[-1].startswith("%") for operand in operands)


def calls_for_integer(rest):
    return re.match(r"[^@%]*(?<!x )\bi\d+ (\(.*\) )?@[\w.$]+\(", without_nested_constants(rest))


def autophase(bitcode):
    text = subprocess.check_output([tool("llvm-dis")], input=bitcode).decode()
    blocks, critical = [], 0
    for body in re.findall(r"^define .*?\{\n(.*?)^\}", text, re.M | re.S):
        own = blocks_of(body)
        out = {name: re.findall(r"label %([\w.-]+)", code[-1][1]) for name, code in own.items()}
        into = Counter(target for targets in out.values() for target in targets)
        critical += sum(
            into[t] > 1 for targets in out.values() if len(targets) > 1 for t in targets
        )
        blocks += [(into[name], len(out[name]), code) for name, code in own.items()]
    code = [instruction for _, _, own in blocks for instruction in own]
    count = Counter(opcode for opcode, _ in code)
    phis = [[rest.count("[ ") for op, rest in own if op == "phi"] for _, _, own in blocks]
    constants = [each for instruction in code for each in integer_constants(*instruction)]
    shapes = [(1, None), (1, 1), (1, 2), (None, 1), (2, None), (2, 1), (2, 2), (None, 2)]
    return [
        sum(sum(own) > 5 for own in phis),
        sum(1 <= sum(own) <= 5 for own in phis),
        *(sum(i in (None, a) and o in (None, b) for a, b, _ in blocks) for i, o in shapes),
        sum(into > 2 for into, _, _ in blocks),
        sum(1 <= len(own) <= 3 for own in phis),
        sum(len(own) > 3 for own in phis),
        sum(not own for own in phis),
        sum(own[0][0] == "phi" for _, _, own in blocks),
        count["br"],
        sum(op == "call" and bool(calls_for_integer(rest)) for op, rest in code),
        critical,
        sum(out for _, out, _ in blocks),
        *(sum(width == wanted for width, _ in constants) for wanted in (32, 64)),
        *(sum(value == wanted for _, value in constants) for wanted in (0, 1)),
        sum(op == "br" and rest.startswith("label") for op, rest in code),
        sum(op in BINARY and has_constant(rest) for op, rest in code),
        *(count[op] for op in ("ashr", "add", "alloca", "and")),
        sum(15 <= len(own) <= 500 for _, _, own in blocks),
        sum(len(own) < 15 for _, _, own in blocks),
        *(count[op] for op in [*LATER.split(), "trunc", "xor", "zext"]),
        len(blocks),
        len(code),
        sum(count[op] for op in ("getelementptr", "load", "store", "call", "invoke", "alloca")),
        len(re.findall(r"^(define|declare) ", text, re.M)),
        sum(map(sum, phis)),
        sum(count[op] for op in UNARY),
    ]
