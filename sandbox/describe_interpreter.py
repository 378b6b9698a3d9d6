"""Prints where this interpreter and PyTorch are, without the cost of importing PyTorch."""

import glob
import importlib.util
import json
import os
import sys
import sysconfig
import urllib.parse

# A prefix may be a project (`venv .`) or a home (`--prefix ~/.local`), so only these are shown.
# The last four are conda's compilers.
PARTS_OF_A_PREFIX = (
    *("pyvenv.cfg", "bin", "include", "lib", "lib64", "libexec"),
    *("*-linux-gnu", "compiler_compat", "nvvm", "targets"),
)


def torch_installation() -> tuple[str, str]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        return "", ""
    folder = os.path.dirname(spec.origin)
    constants: dict[str, object] = {}
    with open(os.path.join(folder, "version.py"), "rb") as file:
        exec(file.read(), constants)
    return folder, str(constants["__version__"])


def is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder


def declared_packages(folder: str) -> set[str]:
    """The names that an editable installation of this folder says that it provides."""
    import importlib.metadata  # Slow to import, and seldom needed.

    names: set[str] = set()
    for distribution in importlib.metadata.distributions():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}").get("url", "")
        project = urllib.parse.unquote(urllib.parse.urlparse(origin).path)
        if (project and is_within(folder, project)) or str(distribution.locate_file("")) == folder:
            own_name = distribution.name.lower().replace("-", "_")
            names.update((distribution.read_text("top_level.txt") or own_name).split())
    return names


def packages_in(folder: str) -> list[str]:
    """What can be imported from a folder of `sys.path`, without the rest of a project there."""
    if os.path.basename(folder) in ("site-packages", "dist-packages"):
        return [folder]
    if glob.glob("*.dist-info", root_dir=folder):  # As `pip install --target` leaves it.
        return [folder]
    declared = [name + suffix for name in declared_packages(folder) for suffix in ("", ".py")]
    found = [name for name in declared if os.path.exists(os.path.join(folder, name))]
    marked = [os.path.dirname(marker) for marker in glob.glob("*/__init__.py", root_dir=folder)]
    return [os.path.join(folder, name) for name in found or marked]


def paths_to_show(torch: str) -> list[str]:
    paths = [
        os.path.join(prefix, part)
        for prefix in {sys.prefix, sys.base_prefix}
        for pattern in PARTS_OF_A_PREFIX
        for part in glob.glob(pattern, root_dir=prefix)
    ]
    for folder in map(os.path.abspath, filter(os.path.isdir, sys.path)):
        if not any(is_within(folder, path) for path in paths):
            paths += packages_in(folder)
    if torch and not any(is_within(torch, path) for path in paths):
        paths.append(torch)
    return sorted(filter(os.path.exists, set(paths)))


def main() -> None:
    torch, torch_version = torch_installation()
    description = {
        "python": sys.executable,
        "version": sys.version.split()[0],
        "include": sysconfig.get_path("include"),
        "paths": paths_to_show(torch),
        "torch": torch,
        "torch_version": torch_version,
    }
    print(json.dumps(description))


if __name__ == "__main__":
    main()
