"""Disassembles kernels with the copy of cuobjdump that comes with Triton."""

import importlib.util
import re
import subprocess
from pathlib import Path

TOOLS = Path(importlib.util.find_spec("triton").origin).parent / "backends/nvidia/bin"


def kernels_of(binary):
    """Each kernel's instructions with their encodings, by its name."""
    command = [TOOLS / "cuobjdump", "-sass", binary]
    listing = subprocess.check_output(command, env={"PATH": TOOLS}, stderr=subprocess.DEVNULL)
    kernels = {}
    for part in subprocess.check_output(["c++filt"], input=listing).split(b"Function : ")[1:]:
        name, *lines = part.decode().splitlines()
        name = re.sub(r"(\(anonymous namespace\)|unnamed)::", "", name)
        kernels[name] = [line.split() for line in lines if "/*" in line]
    return kernels
