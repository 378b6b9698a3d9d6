"""Answers each Python source on standard input with CPython's own syntax tree for it.

Nothing is run. A message follows its length. An answer is 32-bit integers and then text: the count
of numbers, the count of strings, the numbers, each string's length, and the strings.

The first number is the outcome. After a fault come its line and column, and the first string is its
cause. After PARSED the first string is the decoded source, and the nodes follow, the root first:
kind, first byte, end, text and count of fields, then each field's name, length and nodes.
"""

import ast
import gc
import signal
import socket
import sys
import warnings
from array import array
from importlib.util import decode_source
from itertools import accumulate

PARSED, SYNTAX_ERROR, OVER_LIMIT = range(3)
MAX_DEPTH = 1000
MAX_SECONDS = 30
UNUSED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores", "type_params", "simple"}


class Answer:
    def __init__(self, outcome: int, first: str) -> None:
        self.numbers = array("i", [outcome])
        self.strings = [first.encode(errors="replace")]
        self.known: dict[str | bytes, int] = {}

    def intern(self, text: str | bytes) -> int:
        index = self.known.get(text)
        if index is None:
            index = self.known[text] = len(self.strings)
            self.strings.append(text.encode(errors="replace") if isinstance(text, str) else text)
        return index

    def encode(self) -> bytes:
        counts = array("i", [len(self.numbers), len(self.strings)])
        lengths = array("i", map(len, self.strings))
        return b"".join([(counts + self.numbers + lengths).tobytes(), *self.strings])


def fault(outcome: int, cause: str, line: int | None = 0, column: int | None = 0) -> Answer:
    answer = Answer(outcome, cause)
    answer.numbers.extend([max(line or 1, 1), max(column or 1, 1)])
    return answer


def describe_constant(value: object) -> tuple[str, str | bytes]:
    if isinstance(value, str | bytes):
        return type(value).__name__, value
    if isinstance(value, int) and value.bit_length() > 64:
        return "float", "inf"
    return type(value).__name__, repr(value)


def dump(root: ast.AST, source: str) -> Answer:
    answer = Answer(PARSED, source)
    size = len(answer.strings[0])
    line_starts = [0, 0, *accumulate(len(line) + 1 for line in answer.strings[0].split(b"\n"))]
    queue: list[tuple[object, int, int]] = [(root, 0, 0)]
    for node, depth, begin in queue:
        if depth > MAX_DEPTH:
            line = answer.strings[0].count(b"\n", 0, begin) + 1
            return fault(OVER_LIMIT, f"it nests deeper than the limit of {MAX_DEPTH} levels", line)
        end = begin
        at = getattr(node, "__dict__", {})
        if "col_offset" in at and at["end_lineno"] < len(line_starts):
            begin = max(0, min(line_starts[at["lineno"]] + at["col_offset"], size))
            end = max(begin, min(line_starts[at["end_lineno"]] + at["end_col_offset"], size))
        text: str | bytes = ""
        fields: list[int] = []
        count = 0
        if isinstance(node, ast.Constant):
            kind, text = describe_constant(node.value)
        elif not isinstance(node, ast.AST):
            kind, text = "word", str(node)
        elif not node._fields:
            kind = text = type(node).__name__
        else:
            kind = type(node).__name__
            for name in node._fields:
                value = at.get(name)
                if name in UNUSED_FIELDS or value is None or value == []:
                    continue
                if name == "op":
                    text = type(value).__name__
                elif isinstance(value, str) and not text:
                    text = value
                else:
                    children = value if isinstance(value, list) else [value]
                    fields += [answer.intern(name), len(children)]
                    count += 1
                    for child in children:
                        fields.append(-1 if child is None else len(queue))
                        if child is not None:
                            queue.append((child, depth + 1, begin))
        answer.numbers.extend(
            [answer.intern(kind), begin, end, answer.intern(text), count, *fields]
        )
    return answer


def parse(content: bytes) -> Answer:
    try:
        source = decode_source(content)
        if "\0" in source:
            line = source.count("\n", 0, source.index("\0")) + 1
            return fault(SYNTAX_ERROR, "it contains null bytes; save it as UTF-8", line)
        tree = ast.parse(source)
    except UnicodeDecodeError as error:
        cause = f"it is not valid {error.encoding} ({error.reason}); save it as UTF-8"
        return fault(SYNTAX_ERROR, cause, content.count(b"\n", 0, error.start) + 1)
    except SyntaxError as error:
        return fault(SYNTAX_ERROR, error.msg, error.lineno, error.offset)
    except (LookupError, ValueError) as error:
        return fault(SYNTAX_ERROR, str(error))
    answer = dump(tree, source)
    if answer.numbers[0] != PARSED:
        return answer
    try:
        compile(tree, "<submission>", "exec", dont_inherit=True)
    except SyntaxError as error:
        # The compiler counts bytes, where the parser counts code points.
        text = source.split("\n")[(error.lineno or 1) - 1].encode()
        column = len(text[: (error.offset or 1) - 1].decode(errors="ignore")) + 1
        return fault(SYNTAX_ERROR, error.msg, error.lineno, column)
    return answer


def main() -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Trees have no cycles, and each collection would walk all of a large one.
    gc.disable()
    sys.setrecursionlimit(4 * MAX_DEPTH)
    stream = socket.socket(fileno=0).makefile("rwb")
    while header := stream.read(4):
        content = stream.read(int.from_bytes(header, sys.byteorder))
        signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
        try:
            answer = parse(content)
        except (MemoryError, RecursionError):
            answer = fault(OVER_LIMIT, "it nests deeper, or is larger, than Python's parser allows")
        message = answer.encode()
        stream.write(len(message).to_bytes(4, sys.byteorder) + message)
        stream.flush()
        gc.collect(0)


if __name__ == "__main__":
    main()
