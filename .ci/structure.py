"""Checks the direction of includes, where libraries' headers appear, and what each binary links."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder includes itself and those in later groups.
LAYERS = ["cli", "api", "harvest synth eval reports", "labeler", "analysis", "formats", "base"]
DEPTH = {folder: depth for depth, group in enumerate(LAYERS) for folder in group.split()}

HEADER_HOMES = {
    r"hdf5|H5": ("formats/",),
    r"llvm|clang": ("analysis/",),
    r"CL/": ("labeler/worker/", "harvest/layer/"),
}

# Whether directly or through another library.
NEVER_LINKED = {
    "kernelmill": r"LLVM|clang|OpenCL",
    "kernelmill-worker": r"LLVM|clang|hdf5|stdc\+\+",
    "libkernelmill-capture.so": r"LLVM|clang|hdf5|stdc\+\+",
    "libkernelmill-analysis.so": r"hdf5|OpenCL",
}

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def include_faults(path: Path) -> Iterator[str]:
    own = path.parts[0]
    for bracket, header in INCLUDE.findall(path.read_text()):
        folder = header.split("/")[0]
        if folder in DEPTH:
            if folder != own and DEPTH[folder] <= DEPTH[own]:
                yield f"{path}: {own}/ may not include {header}"
        elif bracket == '"':
            yield f"{path}: {header} is not named from the project's root"
        for pattern, homes in HEADER_HOMES.items():
            if re.match(pattern, header) and not str(path).startswith(homes):
                yield f"{path}: {header} belongs in {' or '.join(homes)}"


def link_faults(binary: Path) -> Iterator[str]:
    listing = subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout
    for library in (line.split()[0] for line in listing.splitlines()):
        if re.search(NEVER_LINKED[binary.name], library):
            yield f"{binary} links {library}"


def main() -> None:
    build = Path(sys.argv[1])
    sources = [path for folder in DEPTH for path in sorted(Path(folder).rglob("*.[ch]"))]
    binaries = [build / name for name in NEVER_LINKED if (build / name).exists()]
    if not sources or not binaries:
        sys.exit("run this in the project's root, after make")
    faults = [fault for path in sources for fault in include_faults(path)]
    faults += [fault for binary in binaries for fault in link_faults(binary)]
    if faults:
        sys.exit("\n".join(faults))
    print(f"{len(sources)} files and {len(binaries)} binaries keep to the structure")


if __name__ == "__main__":
    main()
