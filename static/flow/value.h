#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "static/flow/flow.h"
#include "static/python/tree.h"

namespace scrutineer::analysis {

enum class Kind : uint8_t {
  kUnbound,
  kNone,
  kEllipsis,
  kNumber,
  kString,
  kScalar,
  kTensor,
  kItems,
  kContainer,
  kFunction,
  kMethod,
  kClass,
  kInstance,
  kExternal,
};

// Something that a Python name can refer to. The Heap owns them all.
struct Object {
  explicit Object(Kind kind) : kind(kind) {}
  virtual ~Object() = default;

  template <typename T>
  T* As() {
    return kind == T::kKind ? static_cast<T*>(this) : nullptr;
  }

  Kind kind;
};

template <Kind K>
struct ObjectOf : Object {
  static constexpr Kind kKind = K;
  ObjectOf() : Object(K) {}
};

// One of `objects`, which depends on `flow` besides what the object holds. With no objects it is
// the value of code that never finishes, or of an argument that was left out.
struct Value {
  Value() = default;
  Value(Object* object, Flow flow = {}) : objects{object}, flow(std::move(flow)) {}

  bool empty() const { return objects.empty(); }
  bool Is(Kind kind) const { return objects.size() == 1 && objects[0]->kind == kind; }
  bool May(Kind kind) const;
  // Neither left out nor None.
  bool given() const { return !empty() && !Is(Kind::kNone); }
  Value With(const Flow& more) const;
  Value Except(Kind kind) const;

  template <typename T>
  T* Only() const {
    return objects.size() == 1 ? objects[0]->As<T>() : nullptr;
  }
  template <typename T>
  std::vector<T*> All() const {
    std::vector<T*> found;
    for (Object* object : objects) {
      if (T* one = object->As<T>()) found.push_back(one);
    }
    return found;
  }

  std::optional<double> number() const;
  std::optional<int64_t> integer() const;
  // Of a string with no holes.
  std::optional<std::string> string() const;
  // Of something from a library, such as "torch.float16"; else empty.
  std::string_view name() const;

  bool operator==(const Value&) const = default;

  std::vector<Object*> objects;
  Flow flow;
};

// All that can change lives in cells, so that the Heap can undo a branch.
struct Cell {
  Value value;
  Place set_at;
  bool latch = false;       // Where paths meet, one that changed it wins.
  int tensor_of_call = -2;  // For a tensor's contents, the call that allocated it.
};

struct Scope {
  enum Type { kModule, kClass, kFunction, kAttributes };

  Type type = kAttributes;
  Scope* parent = nullptr;
  std::map<std::string, Cell*, std::less<>> cells;
  std::vector<std::string_view> order;
};

struct Number : ObjectOf<Kind::kNumber> {
  enum Type { kBool, kInt, kFloat };

  double value = 0;
  Type type = kInt;
};

// Also bytes, and a path.
struct String : ObjectOf<Kind::kString> {
  const Text* text = nullptr;
  bool assembled = false;  // Put together from pieces, other than by formatting.
};

// An immutable value that is known only at run time. Equal non-zero symbols mean equal values.
struct Scalar : ObjectOf<Kind::kScalar> {
  uint64_t symbol = 0;
};

struct Storage {
  Cell* contents = nullptr;
  int input = -1;
  int weight = -1;
  int bias = -1;   // The weight that was last added to each channel, if that was the last step.
  int shift = -1;  // The same for one number that was added to every element.
  bool narrow = false;         // It was made with a type of low precision.
  std::vector<int64_t> sizes;  // Empty if not known.
};

// A view of a storage.
struct Tensor : ObjectOf<Kind::kTensor> {
  Storage* storage = nullptr;
  uint64_t shape = 0;  // A symbol.
  bool reshaped = false;
  bool strided = false;
  bool partial = false;
  bool fixed_slice = false;  // A constant part of an input.
  bool maybe_copy = false;
  bool pointer = false;  // Its address, as from data_ptr().
  bool bundle = false;   // An argument of unknown structure: a tensor, or a tuple of them.
};

// What a container holds at one time. Where it is not exact, any of the values may be there any
// number of times.
struct Items : ObjectOf<Kind::kItems> {
  std::vector<Value> values;
  std::vector<Value> keys;  // Of a dictionary.
  bool exact = true;
};

struct Container : ObjectOf<Kind::kContainer> {
  enum Type { kList, kTuple, kSet, kDict, kSlice };

  Type type = kList;
  Cell* items = nullptr;
  int made_in_call = -1;
  Value factory;  // Of a defaultdict.
};

struct Class;

struct Function : ObjectOf<Kind::kFunction> {
  const Node* node = nullptr;
  Scope* closure = nullptr;
  Scope* attributes = nullptr;
  Class* owner = nullptr;
  std::map<std::string_view, Value> defaults;
};

struct Method : ObjectOf<Kind::kMethod> {
  Value function;
  Value self;
};

struct Class : ObjectOf<Kind::kClass> {
  const Node* node = nullptr;
  Scope* attributes = nullptr;
  std::vector<Class*> lineage;  // Itself first, in the order in which attributes are looked up.
  std::vector<std::string> library_bases;
  bool instantiated = false;  // Itself, or as a base.
};

// An object of one of the program's classes, or of a library `type` that the models know. Models
// keep their own state in attributes whose names start with "<".
struct Instance : ObjectOf<Kind::kInstance> {
  Class* of = nullptr;
  std::string type;
  Scope* attributes = nullptr;
  Place place;
};

// Something from a library, by its dotted name, or a method of a value that a model knows.
struct External : ObjectOf<Kind::kExternal> {
  std::string name;
  Value receiver;
  const Trace* trace = nullptr;
  bool result = false;  // Came out of a call that was not followed.
};

// The arguments of a call.
struct Call {
  // Empty if it was left out. A negative position means that it has only a keyword.
  Value Argument(int position, std::string_view keyword = {}) const;
  std::vector<Value> Everything() const;
  Call WithFirst(const Value& first) const;
  Call WithoutFirst() const;

  std::vector<Value> positional;
  std::vector<std::pair<std::string, Value>> keywords;
  // Any number of further arguments, from a `*` or `**` of unknown length.
  Value rest;
  // For a model: the External that was called.
  std::string name;
  Value receiver;
};

}  // namespace scrutineer::analysis
