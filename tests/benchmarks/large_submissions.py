"""Writes submissions of four kinds, each from 256 KiB to 2 MiB, for lint_corpus to time."""

import sys
from pathlib import Path

HEAD = "import torch\nfrom torch.utils.cpp_extension import load_inline\n"
MODEL = "class ModelNew(torch.nn.Module):\n    def forward(self, x):\n"
# What comes before, the line that is repeated, and what comes after.
KINDS = {
    "operations": (MODEL, "        x = torch.tanh(x) + {0}\n", "        return x\n"),
    "branches": (MODEL, "        if x.size(0) > {0}: x = x.exp()\n", "        return x\n"),
    "functions": ("", "def f{0}(a): return a + {0}\nf{0}(1)\n", MODEL + "        return x.exp()\n"),
    "kernels": (
        "load_inline('large', '', '''\n",
        "__global__ void k{0}(float* x) {{ x[threadIdx.x] += {0}; }}\n",
        "''')\n" + MODEL + "        return x.exp()\n",
    ),
}


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for kind, (before, line, after) in KINDS.items():
        for kibibytes in (256, 512, 1024, 2048):
            count = ((kibibytes << 10) - 256) // len(line.format(100_000))
            body = "".join(line.format(100_000 + i) for i in range(count))
            (folder / f"{kind}_{kibibytes:04}.py").write_text(HEAD + before + body + after)


if __name__ == "__main__":
    main()
