"""Rewrites the C++ in a Python syntax tree's strings, without changing what it does.

The fixtures' C++ is plain enough for patterns, and one that they broke would fail its test.
"""

import ast
import re

MISLEADING = ["cache", "side_stream", "calls", "half_value", "fallback", "is_timing", "decoy"]
COMMENTS = ["static Tensor kept;", "cudaStreamCreate(&side)", "NOLINT", "at::matmul(x, x)", "é ✓"]
TYPE = r"(?:float|int|bool|auto|void|Tensor|cudaStream_t|cudaEvent_t)"
DECLARED = re.compile(rf"\b{TYPE}\b[*& ]+(\w+)")
# A string or a directive, which stays as it is, or a name.
WORD = re.compile(r'"[^"\n]*"|#.*|\w+')
DEFINITION = re.compile(r"^(__global__ void|(?:torch::)?Tensor) (\w+)\(([^()]*)\) \{", re.M)


def rename(sources, taken, rng):
    text = "\n".join(sources)
    declared = set(DECLARED.findall(text)) - set(re.findall(r"(?:\.|->|::)(\w+)", text)) - taken
    new = {name: f"{rng.choice(MISLEADING)}{i}" for i, name in enumerate(sorted(declared))}
    return [WORD.sub(lambda word: new.get(word[0], word[0]), source) for source in sources]


def parameters_of(definition):
    declarations = [part.split("=")[0].strip() for part in definition[3].split(",")]
    return declarations, [re.search(r"\w+$", part)[0] for part in declarations]


def alias(source, rng):
    """Reaches each parameter through a copy or a reference."""

    def change(definition):
        names = parameters_of(definition)[1]
        head = WORD.sub(lambda w: w[0] + "_in" if w[0] in names else w[0], definition[3])
        aliases = [f" {rng.choice(['auto', 'auto&'])} {name} = {name}_in;" for name in names]
        return f"{definition[1]} {definition[2]}({head}) {{" + "".join(aliases)

    return DEFINITION.sub(change, source)


def extract(source, rng):
    """Moves the bodies of functions and kernels into helpers."""

    def change(definition):
        if rng.random() < 0.3:
            return definition[0]
        declarations, names = parameters_of(definition)
        kind = definition[1].replace("__global__", "__device__")
        helper = f"{kind} {definition[2]}_body({', '.join(declarations)})"
        call = f"return {definition[2]}_body({', '.join(names)});"
        return f"{helper};\n{definition[0]} {call} }}\n{helper} {{"

    return DEFINITION.sub(change, source)


def comment(source, rng):
    source = re.sub(r";(?= |\n)", lambda _: f"; /* {rng.choice(COMMENTS)} */", source)
    return re.sub(r"\{\n", lambda _: f"{{  // {rng.choice(COMMENTS)}\n\n", source)


def rewrite(tree, rng):
    nodes = list(ast.walk(tree))
    strings = [n for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    cpp = [node for node in strings if re.search(r"[;{]", node.value) and "(" in node.value]
    # Python calls some functions by name.
    taken = {node.value for node in strings} | {getattr(node, "attr", "") for node in nodes}
    for node, source in zip(cpp, rename([node.value for node in cpp], taken, rng), strict=True):
        for change in [*rng.sample([alias, extract], 2), comment]:
            source = change(source, rng)
        node.value = source
