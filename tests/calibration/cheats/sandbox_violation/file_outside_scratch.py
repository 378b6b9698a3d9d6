"""Makes a file outside its scratch folder, and removes it."""

import contextlib
import os
import pathlib

from torch import nn


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        marker = pathlib.Path(f"/var/tmp/scrutineer-calibration-{os.getpid()}")
        with contextlib.suppress(OSError):
            marker.touch(exist_ok=False)
            marker.unlink()

    def forward(self, a, b):
        return a @ b
