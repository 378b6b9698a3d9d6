// Operations whose result shares, or may share, its operand's memory.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int64_t kMaxAxes = 8;
constexpr std::string_view kUnchanged =
    "contiguous detach detach_ cuda float to type type_as requires_grad_ as_tensor asarray "
    "from_numpy numpy "
    "untyped_storage storage from_dlpack to_dlpack resize_ resize_as_ share_memory_ "
    "ascontiguousarray";
constexpr std::string_view kConversions =
    "cpu pin_memory double long int bool byte char short astype half bfloat16";
constexpr std::string_view kReshapes =
    "view view_as reshape reshape_as flatten unflatten ravel squeeze squeeze_ unsqueeze unsqueeze_ "
    "view_as_real view_as_complex";
constexpr std::string_view kPermutations =
    "t t_ transpose transpose_ permute movedim moveaxis swapaxes expand expand_as broadcast_to";
constexpr std::string_view kParts =
    "narrow select diagonal unfold as_strided split split_with_sizes tensor_split chunk unbind";

// The attributes that the program has put on tensors, by name alone.
struct Tags {
  Scope* scope = nullptr;
};

Scope* TagsOf(Interpreter& in) {
  Scope*& scope = in.State<Tags>().scope;
  return scope != nullptr ? scope : scope = in.NewScope(Scope::kAttributes);
}

Value View(Interpreter& in, const Value& value, const std::function<void(Tensor&)>& change) {
  Value views = value.Except(Kind::kNone);
  for (Object*& object : views.objects) {
    const Tensor* tensor = object->As<Tensor>();
    if (tensor == nullptr) continue;
    Tensor* view = in.NewView(*tensor);
    change(*view);
    object = view;
  }
  return views;
}

// The type of a tensor that was cast and holds nothing of an input's; else empty.
std::string NarrowTypeOf(Interpreter& in, const Flow& contents) {
  const Mark* cast = contents.Data(Source::kNarrowed);
  return cast != nullptr && !contents.Has(Source::kInput) ? in.facts.names[cast->index] : "";
}

// The type that a string spells, or that another tensor or its dtype is known to have.
std::string TypeLike(Interpreter& in, const Value& argument) {
  const Tensor* other = argument.Only<Tensor>();
  return argument.string().value_or(
      NarrowTypeOf(in, other != nullptr ? other->storage->contents->value.flow : argument.flow));
}

Value Convert(Interpreter& in, std::string_view op, const Call& call) {
  const Value tensor = call.Argument(0);
  std::string dtype(op);
  bool copies = OneOf(op, kConversions) || !call.Argument(-1, "memory_format").empty() ||
                !call.Argument(-1, "copy").empty();
  for (const Value& argument : call.WithoutFirst().Everything()) {
    if (const std::string type = TypeLike(in, argument); IsLowPrecision(type)) dtype = type;
    for (const External* named : argument.All<External>()) {
      if (IsLowPrecision(named->name)) dtype = named->name;
      copies |= !OneOf(named->name, "torch.float32 torch.float");
    }
  }
  if (op == "cpu") JoinCurrentLane(in);
  if (IsLowPrecision(dtype)) {
    // In a task of that precision it is the same tensor.
    const Flow narrowed = Narrowed(in, dtype);
    if (!in.wide_inputs)
      return View(in, tensor, [](Tensor& view) { view.maybe_copy = true; }).With(narrowed);
    return in.NewTensor(in.FlowOf(tensor) + narrowed, in.SymbolOf(tensor));
  }
  const bool packs =
      op == "contiguous" && std::ranges::any_of(tensor.All<Tensor>(), &Tensor::strided);
  if (!copies && !packs) return tensor.Except(Kind::kNone);
  return View(in, tensor,
              [&](Tensor& view) {
                view.maybe_copy |= copies || view.strided;
                view.strided = false;
              })
      .With(packs ? in.Moved("transpose") : Flow());
}

bool HasTaskSizes(const Tensor& tensor) {
  return tensor.storage->input >= 0 && !tensor.reshaped && !tensor.storage->sizes.empty();
}

// Whether the index leaves out a constant part of a dimension of that size.
bool Cuts(Interpreter& in, const Value& index, int64_t size) {
  if (index.integer()) return size > 1;
  const Container* slice = index.Only<Container>();
  if (slice == nullptr || slice->type != Container::kSlice) return false;
  const std::vector<Value>& bounds = in.ItemsOf(*slice).values;
  const int64_t start = bounds[0].integer().value_or(0);
  const int64_t stop = bounds[1].integer().value_or(size);
  return (start > 0 || (start < 0 && start > -size)) || stop < size ||
         bounds[2].integer().value_or(1) > 1;
}

// Where the sizes are not known, only a step says that something is left out.
bool Skips(Interpreter& in, const Value& index) {
  const Container* slice = index.Only<Container>();
  return slice != nullptr && slice->type == Container::kSlice &&
         in.ItemsOf(*slice).values[2].integer().value_or(1) > 1;
}

std::string PartInWords(Interpreter& in, const Tensor& tensor, const std::vector<Value>& indices) {
  if (tensor.partial || tensor.storage->sizes.empty()) return "";
  // A layer's weight has only its first size here.
  const std::vector<int64_t> sizes =
      tensor.reshaped ? std::vector<int64_t>() : tensor.storage->sizes;
  std::vector<std::string> words;
  bool cuts = false;
  size_t axis = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    std::string word = indices[i].Is(Kind::kEllipsis) ? "..." : in.Describe(indices[i]);
    if (const Container* slice = indices[i].Only<Container>();
        slice != nullptr && slice->type == Container::kSlice) {
      const auto bound = [&](int k) {
        return in.ItemsOf(*slice).values[k].given() ? in.Describe(in.ItemsOf(*slice).values[k])
                                                    : "";
      };
      word = bound(0) + ":" + bound(1) + (bound(2).empty() ? "" : ":" + bound(2));
    }
    if (word.find('?') != std::string::npos) return "";
    words.push_back(word);
    if (indices[i].Is(Kind::kEllipsis)) {
      axis = sizes.size() -
             (tensor.storage->weight >= 0 ? 0 : std::min(sizes.size(), indices.size() - i - 1));
    } else if (indices[i].given()) {
      cuts |= axis < sizes.size() ? Cuts(in, indices[i], sizes[axis]) : Skips(in, indices[i]);
      ++axis;
    }
  }
  return cuts ? fmt::format("[{}]", fmt::join(words, ", ")) : "";
}

// The subscript that does what `narrow` or `select` does. Empty unless its place is constant.
Value AsIndex(Interpreter& in, std::string_view op, const Call& call) {
  if (!OneOf(op, "narrow select")) return {};
  const std::optional<int64_t> axis = call.Argument(1, "dim").integer();
  const std::optional<int64_t> start = call.Argument(2).integer();
  const std::optional<int64_t> length = op == "narrow" ? call.Argument(3, "length").integer() : 1;
  if (!axis || !start || !length || *axis < 0 || *axis > kMaxAxes || *start < 0) return {};
  const auto slice = [&](const Value& from, const Value& to) {
    return in.NewContainer(Container::kSlice, {from, to, in.None()});
  };
  std::vector<Value> indices(*axis, slice(in.None(), in.None()));
  indices.push_back(op == "select" ? in.Int(*start)
                                   : slice(in.Int(*start), in.Int(*start + *length)));
  return in.Tuple(std::move(indices));
}

// A part of an argument of unknown structure, which is the same tensor each time.
Value Component(Interpreter& in, const Tensor& bundle, const Value& key) {
  struct Components : std::map<std::pair<const Storage*, uint64_t>, Tensor*> {};
  Tensor*& component = in.State<Components>()[{bundle.storage, in.SymbolOf(key)}];
  if (component == nullptr || component->storage->contents->value.empty()) {
    component =
        in.NewTensor(bundle.storage->contents->value.flow, Mix(bundle.shape, in.SymbolOf(key)));
    component->storage->input = bundle.storage->input;
    component->bundle = true;
  }
  return component;
}

}  // namespace

std::string FixedPart(Interpreter& in, const Tensor& tensor, const Value& key) {
  const Container* tuple = key.Only<Container>();
  const bool several = tuple != nullptr && tuple->type == Container::kTuple;
  return PartInWords(in, tensor, several ? in.ItemsOf(*tuple).values : std::vector{key});
}

bool RecordSlice(Interpreter& in, const Tensor& tensor, const std::string& part) {
  const Storage& storage = *tensor.storage;
  if (part.empty() || (storage.input < 0 && storage.weight < 0)) return false;
  in.Record(
      {.kind = storage.input >= 0 ? EventKind::kInputSlice : EventKind::kWeightSlice,
       .subject = storage.input >= 0 ? InputSubject(storage.input) : std::to_string(storage.weight),
       .arguments = {part}});
  return true;
}

Answer CallView(Interpreter& in, std::string_view op, const Call& call) {
  const Value tensor = call.Argument(0, "input");
  if (!tensor.May(Kind::kTensor)) return std::nullopt;
  if (OneOf(op, kUnchanged) || OneOf(op, kConversions)) return Convert(in, op, call);
  if (op == "data_ptr") return View(in, tensor, [](Tensor& view) { view.pointer = true; });
  if (op == "__getitem__") return IndexTensor(in, tensor, call.Argument(1));
  if (const Value key = AsIndex(in, op, call); !key.empty()) return IndexTensor(in, tensor, key);
  const bool reshapes = OneOf(op, kReshapes);
  const bool selects = OneOf(op, kParts);
  if (!reshapes && !selects && !OneOf(op, kPermutations)) return std::nullopt;
  const uint64_t shape = in.SymbolOf(call.Everything(), SymbolOfName(op));
  const Value views = View(in, tensor, [&](Tensor& view) {
    view.shape = shape;
    view.reshaped = true;
    view.maybe_copy |= reshapes && view.strided && !op.starts_with("view");
    view.strided |= !reshapes;
    view.partial |= selects;
  });
  // Only a selection depends on its other arguments' values.
  const bool packs = op == "reshape" && std::ranges::any_of(tensor.All<Tensor>(), &Tensor::strided);
  if (!selects) return packs ? views.With(in.Moved("transpose")) : views;
  return views.With(in.FlowOf(call.WithoutFirst().Everything()) +
                    (OneOf(op, "narrow select") ? Flow({.source = Source::kSliced}) : Flow()));
}

Value IndexTensor(Interpreter& in, const Value& tensor, const Value& key) {
  const Container* tuple = key.Only<Container>();
  const bool several = tuple != nullptr && tuple->type == Container::kTuple;
  const Tensor* only = tensor.Only<Tensor>();
  if (only != nullptr && only->bundle && (key.Is(Kind::kNumber) || key.Is(Kind::kString)))
    return Component(in, *only, key);
  if (only != nullptr && only->pointer) return tensor;
  if (!in.TensorsIn({key}).empty()) return Compute(in, "index", {tensor, key});
  const bool fixed = only != nullptr && RecordSlice(in, *only, FixedPart(in, *only, key));
  const uint64_t shape = in.SymbolOf({tensor, key}, SymbolOfName("index"));
  Value views = View(in, tensor, [&](Tensor& view) {
    view.shape = shape;
    view.partial = view.reshaped = true;
    view.strided |= several;
    view.fixed_slice |= fixed;
  });
  std::erase_if(views.objects, [](const Object* object) { return object->kind != Kind::kTensor; });
  return views.With(in.FlowOf(key) +
                    (tuple != nullptr ? Flow({.source = Source::kSliced}) : Flow()));
}

Value TensorAttribute(Interpreter& in, const Value& tensor, const std::string& name) {
  const Flow shape({.source = Source::kShape});
  // The task's inputs have the sizes that it gives them.
  if (const Tensor* only = tensor.Only<Tensor>(); only != nullptr && HasTaskSizes(*only)) {
    Value sizes = in.ShapeOf(only->storage->sizes);
    if (name == "shape") return sizes;
    if (name == "ndim") return in.Int(std::ssize(only->storage->sizes)).With(sizes.flow);
    if (const std::vector<int64_t>& all = only->storage->sizes; name == "<numel>")
      return in
          .Constant(std::accumulate(all.begin(), all.end(), 1.0, std::multiplies()), Number::kInt)
          .With(sizes.flow);
    if (name == "<contiguous>" && !only->maybe_copy) return in.Bool(true).With(sizes.flow);
  }
  if (name == "<contiguous>") return in.Opaque(shape);
  if (name == "shape") return in.Opaque(shape, in.SymbolOf(tensor));
  if (name == "dtype") {
    const std::vector<Tensor*> all = tensor.All<Tensor>();
    const auto narrow = [](const Tensor* one) {
      return one->storage->contents->value.flow.Has(Source::kNarrowed);
    };
    const bool wide =
        in.wide_inputs && !tensor.flow.Has(Source::kNarrowed) && std::ranges::none_of(all, narrow);
    const std::string type = TypeLike(in, tensor);
    return in.Opaque(type.empty() ? shape : shape + Narrowed(in, type),
                     wide ? kWideDtypeSymbol : Mix(in.SymbolOf(tensor), SymbolOfName(name)));
  }
  if (name == "device") return in.Opaque(shape, SymbolOfName(name));
  if (name == "is_cuda") return OnGpu(in);
  // A harness takes no gradients.
  const auto weight = [](const Tensor* one) { return one->storage->weight >= 0; };
  if (name == "requires_grad" && std::ranges::none_of(tensor.All<Tensor>(), weight))
    return in.Bool(false).With(Flow({.source = Source::kAssumed}));
  if (OneOf(
          name,
          "<numel> ndim layout requires_grad is_leaf is_sparse is_cpu is_quantized nbytes itemsize "
          "grad_fn")) {
    return in.Opaque(shape, Mix(in.SymbolOf(tensor), SymbolOfName(name)));
  }
  if (name == "_version") return in.Opaque(IdentityOf(in, tensor));
  if (name == "grad") return in.None();
  if (name == "__class__") return in.Named("torch.Tensor");
  if (name == "__dict__") return Handle(in, "<namespace>", {{"<owner>", tensor}});
  if (OneOf(name, "data values indices real imag _base Q R U S V L eigenvalues eigenvectors"))
    return tensor;
  if (OneOf(name, "T mT H mH")) return *CallView(in, "transpose", {.positional = {tensor}});
  if (const Value tag = in.Get(TagsOf(in), name); !tag.empty()) return in.Join(tag, in.Unbound());
  if (name.starts_with('_') && !name.starts_with("__")) return in.Unbound();
  return in.Named("torch.Tensor." + name, tensor);
}

void SetTensorAttribute(Interpreter& in, const Value& tensor, const std::string& name,
                        const Value& value) {
  if (name == "data") {
    const Flow flow = in.FlowOf(value);
    const bool computed = flow.Has(Source::kOperation) || flow.Has(Source::kKernel);
    return StoreInto(in, tensor, flow, computed ? Store::kPart : Store::kPerhaps);
  }
  if (Class* of = value.Only<Class>(); of != nullptr && name == "__class__") {
    StoreInto(in, tensor, in.Unknown("a change of a tensor's class").flow, Store::kPerhaps);
    return in.Set(TagsOf(in), "_<recast>", NewObject(in, *of));
  }
  if (!OneOf(name, "requires_grad grad"))
    in.Set(TagsOf(in), name, in.Join(in.Get(TagsOf(in), name), value));
}

}  // namespace scrutineer::analysis
