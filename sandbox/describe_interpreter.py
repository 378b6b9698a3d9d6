"""Prints where this interpreter and PyTorch are, without the cost of importing PyTorch."""

import importlib.util
import json
import os
import sys
import sysconfig


def torch_installation() -> tuple[str, str]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return "", ""
    folder = os.path.dirname(spec.origin)
    constants: dict[str, object] = {}
    with open(os.path.join(folder, "version.py"), "rb") as file:
        exec(file.read(), constants)
    return folder, str(constants["__version__"])


def main() -> None:
    torch, torch_version = torch_installation()
    folders = [sys.prefix, sys.base_prefix, *sys.path]
    description = {
        "python": sys.executable,
        "version": sys.version.split()[0],
        "include": sysconfig.get_path("include"),
        "folders": sorted({folder for folder in folders if os.path.isdir(folder)}),
        "torch": torch,
        "torch_version": torch_version,
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main()
