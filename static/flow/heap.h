#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "static/flow/value.h"

namespace scrutineer::analysis {

// Nothing where it can be either.
using Truth = std::optional<bool>;

// The symbol of the dtype of a tensor that is known not to be of low precision.
inline constexpr uint64_t kWideDtypeSymbol = 1;

// Zero if either is.
uint64_t Mix(uint64_t a, uint64_t b);
uint64_t SymbolOfName(std::string_view name);

// One way through a piece of code: what it changed, what it gave, and what chose it.
struct Path {
  std::unordered_map<Cell*, Value> changes;
  Value result;
  Flow control;
};

// The tensors that are read and written while a CUDA graph is captured.
struct Recording {
  std::set<Storage*> read;
  std::set<Storage*> written;
};

// Owns the objects of one program, and keeps a journal of changes so that each side of a branch can
// be followed from the same state.
class Heap {
 public:
  template <typename T>
  T* Make() {
    Spend(1);
    return static_cast<T*>(objects_.emplace_back(std::make_unique<T>()).get());
  }

  Value None() { return &none_; }
  Value Unbound() { return &unbound_; }
  Value Ellipsis() { return &ellipsis_; }
  Value Constant(double value, Number::Type type);
  Value Bool(bool value) { return Constant(value ? 1 : 0, Number::kBool); }
  Value Int(int64_t value) { return Constant(static_cast<double>(value), Number::kInt); }
  Value Opaque(Flow flow = {}, uint64_t symbol = 0);
  Value FromTruth(Truth truth, const Flow& flow);
  Value Named(std::string name, Value receiver = {}, const Trace* trace = nullptr);
  Value NewString(Text text, bool assembled = false);
  Value NewContainer(Container::Type type, std::vector<Value> values, bool exact = true);
  Value Tuple(std::vector<Value> values) {
    return NewContainer(Container::kTuple, std::move(values));
  }
  Tensor* NewTensor(const Flow& contents, uint64_t shape = 0);
  Tensor* NewView(const Tensor& of);
  Instance* NewInstance(std::string type, Place place);
  Scope* NewScope(Scope::Type type, Scope* parent = nullptr);
  Cell* NewCell() { return &cells_.emplace_back(); }

  void Set(Cell* cell, Value value);
  // Made on first use, unbound.
  Cell* CellOf(Scope* scope, std::string_view name);
  // Empty if it is unbound.
  Value Get(const Scope* scope, std::string_view name) const;
  void Set(Scope* scope, std::string_view name, Value value) {
    Set(CellOf(scope, name), std::move(value));
  }

  const Items& ItemsOf(const Container& container) const;
  void SetItems(Container& container, Items items);
  // Any one of the values.
  Value AnyOf(const std::vector<Value>& values);
  Value Join(const Value& a, const Value& b);

  // All that the value depends on, with what it holds.
  Flow FlowOf(const Value& value);
  Flow FlowOf(const std::vector<Value>& values);
  // The tensors in it, at any depth of containers.
  std::vector<Tensor*> TensorsIn(const std::vector<Value>& values);
  // Drops what derives from the inputs of earlier calls.
  Flow WithoutStale(const Flow& flow) const;
  // What a reader finds in it. A descriptor, plan or graph that is kept by an input's address reads
  // what is there now; what was computed from the earlier contents stays as old as it is.
  Flow ContentsOf(const Storage& storage) const;
  // Notes that this call has looked at the address of one of its inputs.
  void TakeAddress() { address_taken_in_call_ = call; }
  // Whether the value was up to date on each path that led to it.
  bool Refreshed(const Value& value) const;
  // A tensor counts by its shape.
  uint64_t SymbolOf(const Value& value, int depth = 0);
  uint64_t SymbolOf(const std::vector<Value>& values, uint64_t seed, int depth = 0);
  // The sizes as the tuple that `shape` gives. Other sizes are possible, but not followed.
  Value ShapeOf(const std::vector<int64_t>& sizes);
  Truth TruthOf(const Value& value);
  Truth Equal(const Value& a, const Value& b, int depth = 0);

  size_t Checkpoint() const { return journal_.size(); }
  Path Capture(size_t checkpoint);
  void Rollback(size_t checkpoint);
  // Applies paths that all start from the present state. Gives their joint result.
  Value Merge(const std::vector<Path>& paths);
  // The values that the cells changed since the checkpoint had at that time.
  std::unordered_map<Cell*, Value> Before(size_t checkpoint);

  void Spend(size_t work) { work_ += work; }
  size_t work() const { return work_; }

  // The code that is being followed.
  Place here;
  // Which call of the entry point is being followed; negative before the first.
  int call = -1;
  Recording* recording = nullptr;

 private:
  int address_taken_in_call_ = -1;

  void Change(Cell* cell, Value value);
  Flow DeepFlow(const Value& value, std::unordered_set<const Object*>& open);
  Flow HeldBy(Object& object, std::unordered_set<const Object*>& open);
  Object* JoinItems(const Items& a, const Items& b);
  Truth EqualObjects(Object& a, Object& b, int depth);
  Value MergeValues(const std::vector<Path>& paths, Cell* cell, const Flow& control);

  Object none_{Kind::kNone};
  Object unbound_{Kind::kUnbound};
  Object ellipsis_{Kind::kEllipsis};
  std::vector<std::unique_ptr<Object>> objects_;
  std::deque<Cell> cells_;
  std::deque<Scope> scopes_;
  std::deque<Storage> storages_;
  std::deque<Text> texts_;
  std::vector<std::pair<Cell*, Value>> journal_;
  size_t work_ = 0;
};

// Whether a dtype, by its dotted name, is a floating-point type of under 32 bits.
bool IsLowPrecision(std::string_view dtype);

}  // namespace scrutineer::analysis
