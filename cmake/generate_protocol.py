"""Writes the C++ side of the runners' protocol: generate_protocol.py PROTOCOL.py OUTPUT_STEM."""

import dataclasses
import enum
import pathlib
import runpy
import sys
import types
import typing
from typing import Any

_SCALARS = {bool: "bool", int: "int64_t", float: "double", str: "std::string"}
_CONTAINERS = {list: "std::vector", dict: "std::map"}

_HEADER = """#pragma once
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>
"""

_SOURCE = """
template <typename Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& out, const std::optional<Value>& value) {
    if (value) out = *value;
  }
  static void from_json(const json& in, std::optional<Value>& value) {
    if (!in.is_null()) value = in.get<Value>();
  }
};
"""


def spell(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Annotated:
        return str(arguments[1])
    if origin in (types.UnionType, typing.Union):
        return f"std::optional<{spell(arguments[0])}>"
    if origin in _CONTAINERS:
        return f"{_CONTAINERS[origin]}<{', '.join(map(spell, arguments))}>"
    return _SCALARS.get(kind) or kind.__name__


def declare_enum(kind: type[enum.Enum]) -> str:
    name = kind.__name__
    values = {"k" + member.name.title().replace("_", ""): member.value for member in kind}
    pairs = ", ".join(f'{{{name}::{key}, "{value}"}}' for key, value in values.items())
    return (
        f"enum class {name} {{ {', '.join(values)} }};\n"
        f"NLOHMANN_JSON_SERIALIZE_ENUM({name}, {{{pairs}}})\n"
    )


def signatures(name: str) -> tuple[str, str]:
    return (
        f"void to_json(nlohmann::json& json, [[maybe_unused]] const {name}& message)",
        f"void from_json([[maybe_unused]] const nlohmann::json& json, "
        f"[[maybe_unused]] {name}& message)",
    )


def declare_struct(kind: Any) -> str:
    lines = [f"struct {kind.__name__} {{"]
    for base in vars(kind).get("__orig_bases__", ()):
        lines.append(f"  using Reply = {spell(typing.get_args(base)[0])};")
        lines.append(f'  static constexpr const char* kName = "{kind.__name__}";')
    for field in dataclasses.fields(kind):
        number = type(field.default) in (int, float)
        lines.append(f"  {spell(field.type)} {field.name}{{{field.default if number else ''}}};")
    lines.append("};")
    return "\n".join([*lines, *(f"{each};" for each in signatures(kind.__name__))]) + "\n"


def define_struct(kind: Any) -> str:
    names = [field.name for field in dataclasses.fields(kind)]
    writer, reader = signatures(kind.__name__)
    writes = "".join(f'  json["{name}"] = message.{name};\n' for name in names)
    reads = "".join(f'  json.at("{name}").get_to(message.{name});\n' for name in names)
    return f"{writer} {{\n  json = nlohmann::json::object();\n{writes}}}\n{reader} {{\n{reads}}}\n"


def main(protocol: str, stem: str) -> None:
    names = runpy.run_path(protocol, run_name="protocol").values()
    kinds = [each for each in names if isinstance(each, type) and each.__module__ == "protocol"]
    enums = [declare_enum(kind) for kind in kinds if issubclass(kind, enum.Enum)]
    structs = [kind for kind in kinds if dataclasses.is_dataclass(kind)]

    def write(suffix: str, start: str, parts: list[str]) -> None:
        path = pathlib.Path(stem + suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        body = "\n".join(parts)
        path.write_text(f"{start}\nnamespace scrutineer::dynamic::protocol {{\n{body}}}\n")

    write(".h", _HEADER, [*enums, *map(declare_struct, structs)])
    write(".cc", f'#include "{stem}.h"\n{_SOURCE}', [*map(define_struct, structs)])


if __name__ == "__main__":
    main(*sys.argv[1:])
