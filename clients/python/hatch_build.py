"""Generates the messages from the checkout's proto/ while the wheel is built."""

import importlib.metadata
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("part of this package is generated, so install it without -e")
        root = Path(self.root).parents[1] / "proto"
        self._folder = tempfile.TemporaryDirectory()
        out = self._folder.name
        schemas = [str(path) for path in sorted(root.glob("scrutineer/v1/*.proto"))]
        protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{root}"]
        subprocess.run([*protoc, f"--python_out={out}", f"--pyi_out={out}", *schemas], check=True)
        messages = Path(out, "scrutineer", "v1")
        (messages / "__init__.py").touch()
        build_data["force_include"][str(messages)] = "scrutineer/v1"
        build_data["dependencies"].append(f"protobuf>={importlib.metadata.version('protobuf')}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
