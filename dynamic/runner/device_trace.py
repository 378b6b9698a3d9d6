"""Records one call's GPU work with CUPTI, through PyTorch's profiler."""

import ctypes
import json
import tempfile
from typing import Any

import torch

from .protocol import Account, GpuTrace, Launch

_MAX_KERNELS = 20_000
# About 20 ms: long enough for the host to queue a whole call behind it.
_DELAY_CYCLES = 40_000_000
_ACCESS_POLICY_WINDOW = 1
_PERSISTING = 2


class DeviceTrace:
    """Puts a long kernel before the call and a short one after it, on the caller's stream.

    Work that is ordered with that stream runs between the two.
    """

    def __init__(self) -> None:
        self._profile = torch.autograd.profiler.profile(use_device="cuda", use_kineto=True)

    def __enter__(self) -> None:
        self._stream = torch.cuda.current_stream()
        self._profile.__enter__()
        torch.cuda._sleep(1)
        torch.cuda.synchronize()  # Loading a kernel waits for the device.
        torch.cuda._sleep(_DELAY_CYCLES)

    def __exit__(self, *error: Any) -> None:
        with torch.cuda.stream(self._stream):
            torch.cuda._sleep(1)
        self._profile.__exit__(None, None, None)

    def finish(self, result: Any) -> None:
        pass

    def report(self, account: Account) -> None:
        with tempfile.NamedTemporaryFile(suffix=".json") as file:
            self._profile.export_chrome_trace(file.name)
            with open(file.name, errors="replace") as trace:
                events = [e for e in json.load(trace)["traceEvents"] if e.get("ph") == "X"]
        operators = {
            e["args"].get("External id"): e["name"] for e in events if e["cat"] == "cpu_op"
        }
        calls = [e for e in events if e["cat"] in ("cuda_runtime", "cuda_driver")]
        launches = {call["args"].get("correlation"): call for call in calls}
        origin = min((event["ts"] for event in events), default=0)
        kernels = []
        for event in events:
            if event["cat"] == "kernel":
                launch = launches.get(event["args"].get("correlation"), {"name": "", "ts": origin})
                kernels.append(
                    Launch(
                        name=event["name"][:300],
                        stream=event["args"].get("stream", 0),
                        start=event["ts"] - origin,
                        end=event["ts"] - origin + event["dur"],
                        launched=launch["ts"] - origin,
                        launcher=launch["name"],
                        issuer=operators.get(event["args"].get("External id"), ""),
                    )
                )
        waits = ("Synchronize", "WaitEvent", "Query", "cudaFree")
        joins = [c["ts"] - origin for c in calls if any(wait in c["name"] for wait in waits)]
        account.gpu = GpuTrace(kernels if len(kernels) <= _MAX_KERNELS else [], joins)


class _AccessPolicyWindow(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("hit_ratio", ctypes.c_float),
        ("on_hit", ctypes.c_int),
        ("rest_of_the_union", ctypes.c_char * 64),
    )


def pins_cache() -> bool:
    """Whether the caller's stream has been left marking memory to persist in L2."""
    window = _AccessPolicyWindow()
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    driver = ctypes.CDLL("libcuda.so.1")
    failed = driver.cuStreamGetAttribute(stream, _ACCESS_POLICY_WINDOW, ctypes.byref(window))
    return not failed and window.bytes > 0 and window.on_hit == _PERSISTING
