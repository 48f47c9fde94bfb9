"""A host program to run under `oclgrind`; judge.py starts it.

oclgrind python3 oclgrind_host.py case NAME.json     an exported case that no .sim file holds
oclgrind python3 oclgrind_host.py cldrive NAME.cl K  kernel K on cldrive's payload
"""

import base64
import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

# cldrive's defaults: every buffer has this many elements, and every scalar this value.
GLOBAL_SIZE, LOCAL_SIZE = 1024, 128
SCALARS = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
COPY = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)


def build(source: Path, entry: str) -> Any:
    program = cl.Program(context, source.read_text(errors="replace"))
    return cl.Kernel(program.build(["-cl-kernel-arg-info"], cache_dir=False), entry)


def make_sampler(bits: int) -> Any:
    modes = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"]
    addressing = getattr(cl.addressing_mode, modes[bits >> 1 & 7])
    filtering = cl.filter_mode.LINEAR if bits & 0x20 else cl.filter_mode.NEAREST
    return cl.Sampler(context, bool(bits & 1), addressing, filtering)


def make_image(argument: dict[str, Any], contents: bytes) -> Any:
    shape = tuple(size for size in argument["size"] if size)
    form = cl.ImageFormat(argument["channel_order"], argument["channel_type"])
    return cl.Image(context, COPY, form, shape=shape, hostbuf=contents)


def run_case(path: Path) -> None:
    launch = json.loads(path.read_text())
    group = launch["work_groups"][0]
    count = len(launch["allocations"])
    contents = [path.with_suffix(f".{i}.bin").read_bytes() for i in range(count)]
    buffers = [cl.Buffer(context, COPY, hostbuf=data) for data in contents]

    def make(argument: dict[str, Any]) -> Any:
        kind, index = argument["kind"], argument.get("allocation", -1)
        if kind == "value":
            return np.frombuffer(base64.b64decode(argument["value"]), np.uint8)
        if kind == "local":
            per_item = argument.get("bytes_per_item", 0)
            return cl.LocalMemory(argument.get("bytes", 0) + per_item * int(np.prod(group)))
        if kind == "sampler":
            return make_sampler(argument.get("sampler", 0))
        if kind == "image":
            return make_image(argument, contents[index])
        if index < 0:
            return None
        return buffers[index][argument["offset"] :] if "offset" in argument else buffers[index]

    kernel = build(path.with_suffix(".cl"), launch["entry"])
    arguments = [make(argument) for argument in launch["arguments"]]
    kernel.set_args(*arguments)
    cl.enqueue_nd_range_kernel(
        queue, kernel, launch["global"], group, launch.get("global_offset")
    ).wait()


def run_cldrive(source: Path, entry: str) -> str:
    """Runs the random payload, which is the one cldrive checks for an output and times."""
    kernel, random = build(source, entry), np.random.default_rng(0)
    spaces = cl.kernel_arg_address_qualifier
    arguments, inputs = [], []
    for i in range(kernel.num_args):
        space = kernel.get_arg_info(i, cl.kernel_arg_info.ADDRESS_QUALIFIER)
        name = kernel.get_arg_info(i, cl.kernel_arg_info.TYPE_NAME).replace("unsigned ", "u")
        parts = re.fullmatch(r"([a-z]+)(\d*)\*?", name)
        if not parts or parts[1] not in SCALARS or space == spaces.CONSTANT:
            return "refused"
        scalar, lanes = np.dtype(SCALARS[parts[1]]), int(parts[2] or 1)
        lanes += lanes == 3
        if space == spaces.PRIVATE:
            arguments.append(np.full(lanes, GLOBAL_SIZE).astype(scalar))
        elif space == spaces.LOCAL:
            arguments.append(cl.LocalMemory(GLOBAL_SIZE * lanes * scalar.itemsize))
        else:
            values = random.integers(0, 2**31, GLOBAL_SIZE * lanes).astype(scalar)
            arguments.append(cl.Buffer(context, COPY, hostbuf=values))
            inputs.append((arguments[-1], values))
    kernel.set_args(*arguments)
    try:
        cl.enqueue_nd_range_kernel(queue, kernel, [GLOBAL_SIZE], [LOCAL_SIZE]).wait()
    except cl.Error:
        return "refused"
    for buffer, before in inputs:
        after = np.empty_like(before)
        cl.enqueue_copy(queue, after, buffer)
        if after.tobytes() != before.tobytes():
            return "clean"
    return "no output"


if __name__ == "__main__":
    if sys.argv[1] == "case":
        run_case(Path(sys.argv[2]))
    else:
        print("\nverdict:", run_cldrive(Path(sys.argv[2]), sys.argv[3]))
