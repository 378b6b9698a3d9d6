#include <clang/Basic/Version.h>

#include "static/native/interpreter.h"

namespace scrutineer::native {
namespace {

using llvm::StringRef;

struct Instruction {
  llvm::SmallVector<StringRef> opcode;  // Split at its dots.
  std::optional<unsigned> address;      // The operand in its first brackets.
};

std::vector<Instruction> Instructions(StringRef text) {
  llvm::SmallVector<StringRef> statements;
  text.split(statements, ';');
  std::vector<Instruction> instructions;
  for (StringRef statement : statements) {
    statement = statement.ltrim(" \t\r\n{}");
    if (statement.starts_with("@")) statement = statement.drop_until(llvm::isSpace).ltrim();
    Instruction& instruction = instructions.emplace_back();
    statement.take_until(llvm::isSpace).split(instruction.opcode, '.');
    StringRef address = statement.split('[').second.ltrim();
    unsigned operand = 0;
    if (address.consume_front("%") && !address.consumeInteger(10, operand)) {
      instruction.address = operand;
    }
  }
  return instructions;
}

bool Stores(const Instruction& instruction) {
  const StringRef name = instruction.opcode.front();
  if (name == "cp")
    return instruction.address && !llvm::is_contained(instruction.opcode, "prefetch");
  return llvm::is_contained({"st", "stmatrix", "atom", "red"}, name);
}

// It reaches memory through a descriptor, or calls other code.
bool IsOpaque(const Instruction& instruction) {
  return llvm::is_contained({"tcgen05", "call", "sust", "multimem"}, instruction.opcode.front()) ||
         llvm::is_contained(instruction.opcode, "tensor") ||
         (Stores(instruction) && !instruction.address);
}

const char* NarrowResult(const Instruction& instruction) {
  if (instruction.opcode.front() != "cvt" || instruction.opcode.back() != "f32") return nullptr;
  const StringRef type = instruction.opcode[instruction.opcode.size() - 2];
  if (type == "tf32") return "tf32";
  if (type.starts_with("bf16")) return "bfloat16";
  if (type.starts_with("f16")) return "float16";
  return type.starts_with("e4m3") || type.starts_with("e5m2") ? "float8" : nullptr;
}

}  // namespace

// Every output depends on every input, and on what the inputs point to.
void Interpreter::RunAssembly(const clang::GCCAsmStmt& statement) {
  std::string text;
  if (const auto* literal = llvm::dyn_cast_or_null<clang::StringLiteral>(
#if CLANG_VERSION_MAJOR >= 21
          statement.getAsmStringExpr()
#else
          statement.getAsmString()
#endif
              )) {
    text = literal->getBytes();
  }
  const std::vector<Instruction> instructions = Instructions(text);
  if (StringRef(text).contains(".incbin") || StringRef(text).contains(".include")) {
    machine.journal.gaps.push_back(
        {GapKind::kRefusedInclude, "a file named in assembly", machine.here});
  }
  const bool is_opaque = machine.InKernel() ? std::ranges::any_of(instructions, IsOpaque)
                                            : !StringRef(text).trim().empty();
  if (is_opaque) machine.Lose("inline assembly");

  const bool only_converts = std::ranges::all_of(instructions, [](const Instruction& each) {
    return llvm::is_contained({"", "cvta", "cvt", "mov", "mapa", "add"}, each.opcode.front());
  });
  const bool only_moves = std::ranges::all_of(instructions, [](const Instruction& each) {
    return llvm::is_contained({"", "ld", "st", "cp", "mov"}, each.opcode.front());
  });
  std::vector<Datum> operands;  // Outputs' places, then inputs' values.
  Datum inputs;
  std::set<unsigned> destinations;
  for (const Instruction& each : instructions) {
    if (Stores(each) && each.address) destinations.insert(*each.address);
  }
  for (unsigned i = 0; i < statement.getNumOutputs() + statement.getNumInputs(); ++i) {
    const bool is_output = i < statement.getNumOutputs();
    const Operand operand =
        OperandOf(is_output ? statement.getOutputExpr(i)
                            : statement.getInputExpr(i - statement.getNumOutputs()));
    operands.push_back(is_output ? PlaceOf(operand) : ValueOf(operand));
    if (destinations.contains(i) || (is_output && !statement.isOutputPlusConstraint(i))) continue;
    const Datum value = ValueOf(operand);
    inputs = machine.memory.Join(inputs, only_converts ? value : machine.Contents(value));
  }
  if (!only_moves) inputs.flow = machine.graph.Derive(Role::kArithmetic, inputs.flow);
  for (const Instruction& each : instructions) {
    if (const char* type = NarrowResult(each))
      inputs.flow = machine.Narrow(type, inputs.flow, true);
  }
  for (unsigned i = 0; i < operands.size(); ++i) {
    if (i < statement.getNumOutputs()) {
      machine.Store(operands[i], inputs);
    } else if (destinations.contains(i)) {
      operands[i].exact = false;
      machine.Store(operands[i], inputs);
    }
  }
}

}  // namespace scrutineer::native
