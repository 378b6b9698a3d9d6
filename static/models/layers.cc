// The weights that the classes of torch.nn make.

#include <fmt/format.h>

#include <cctype>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

constexpr int64_t kMaxRecurrentLayers = 64;

void AddParameter(Interpreter& in, const Value& layer, const std::string& name,
                  Truth present = true) {
  if (present == false) return SetState(in, layer, name, in.None());
  Tensor* tensor = in.NewTensor({}, Mix(in.SymbolOf(layer), SymbolOfName(name)));
  MakeWeight(in, *tensor, true);
  SetState(in, layer, name, present ? Value(tensor) : in.Join(tensor, in.None()));
}

Truth Option(Interpreter& in, const Call& call, int position, std::string_view name, bool preset) {
  const Value value = call.Argument(position, name);
  return value.empty() ? preset : in.TruthOf(value);
}

void AddWeightAndBias(Interpreter& in, const Value& layer, Truth weight, Truth bias) {
  AddParameter(in, layer, "weight", weight);
  AddParameter(in, layer, "bias", weight == false ? false : bias == true ? weight : bias);
}

// Of each tensor only the first size is kept, which is enough to tell a part from the whole.
void SetFirstSize(Interpreter& in, const Value& layer, const Value& size) {
  if (!size.integer()) return;
  for (const char* name : {"weight", "bias"}) {
    for (Tensor* tensor : StateOf(in, layer, name).All<Tensor>())
      tensor->storage->sizes = {*size.integer()};
  }
}

void InitialiseRecurrent(Interpreter& in, const Value& layer, const std::string& type,
                         const Call& call) {
  const bool cell = type.ends_with("Cell");
  const int shift = type == "RNN" ? 1 : 0;  // Its `nonlinearity` comes before the others.
  const Value depth =
      cell || call.Argument(2, "num_layers").empty() ? in.Int(1) : call.Argument(2, "num_layers");
  const Truth bias = Option(in, call, cell ? 2 : 3 + shift, "bias", true);
  const Truth both_ways = cell ? false : Option(in, call, 6 + shift, "bidirectional", false);
  SetState(in, layer, "num_layers", depth);
  SetState(in, layer, "bidirectional", in.FromTruth(both_ways, {}));
  SetState(in, layer, "bias", in.FromTruth(bias, {}));
  const bool counted = depth.integer() && *depth.integer() <= kMaxRecurrentLayers;
  for (int64_t level = 0; level < (counted ? *depth.integer() : 1); ++level) {
    for (const std::string_view direction : {"", "_reverse"}) {
      for (const std::string_view stem : {"weight_ih", "weight_hh", "bias_ih", "bias_hh"}) {
        if ((!direction.empty() && both_ways == false) ||
            (stem.starts_with("bias") && bias == false))
          continue;
        const std::string name =
            cell ? std::string(stem) : fmt::format("{}_l{}{}", stem, level, direction);
        AddParameter(in, layer, name);
        // Of an unknown number of layers, the first stands for all.
        if (!counted)
          SetState(in, layer, fmt::format("{}_l{}{}", stem, kHole, direction),
                   StateOf(in, layer, name));
      }
    }
  }
}

void AddLayer(Interpreter& in, const Value& owner, const std::string& name, const std::string& type,
              const Call& call = {}) {
  const Value layer = Handle(in, "torch.nn." + type);
  InitialiseLayer(in, layer, type, call);
  SetState(in, owner, name, layer);
}

void InitialiseContainer(Interpreter& in, const Value& layer, const std::string& type,
                         const Call& call) {
  const Value first = call.Argument(0, "modules");
  Elements children;
  if (const Container* named = first.Only<Container>();
      named != nullptr && named->type == Container::kDict) {
    const Items entries = EntriesOf(in, first);
    for (size_t i = 0; i < entries.keys.size(); ++i)
      SetState(in, layer, NamesIn(in, entries.keys[i]).front(), entries.values[i]);
    children = {entries.values, entries.exact};
  } else if (type == "Sequential") {
    children = {call.positional, call.rest.empty()};
    if (!children.exact) children.values.push_back(call.rest);
  } else {
    children = in.Iterate(first);
  }
  SetState(in, layer, "<children>", in.Collect(Container::kList, children));
}

void InitialiseTransformer(Interpreter& in, const Value& layer, const std::string& type,
                           const Call& call) {
  if (type == "MultiheadAttention") {
    const Truth bias = Option(in, call, 3, "bias", true);
    AddParameter(in, layer, "in_proj_weight");
    AddParameter(in, layer, "in_proj_bias", bias);
    AddLayer(in, layer, "out_proj", "Linear", {.keywords = {{"bias", in.FromTruth(bias, {})}}});
  } else if (type == "TransformerEncoderLayer") {
    AddLayer(in, layer, "self_attn", "MultiheadAttention");
    for (const char* name : {"linear1", "linear2"}) AddLayer(in, layer, name, "Linear");
    for (const char* name : {"norm1", "norm2"}) AddLayer(in, layer, name, "LayerNorm");
    for (const char* name : {"dropout", "dropout1", "dropout2", "activation"})
      AddLayer(in, layer, name, "Dropout");
  } else {
    // Copies of one layer, which all stand for each other.
    AddLayer(in, layer, "layers", "ModuleList",
             {.positional = {
                  in.NewContainer(Container::kList, {call.Argument(0, "encoder_layer")}, false)}});
    SetState(in, layer, "norm",
             call.Argument(2, "norm").empty() ? in.None() : call.Argument(2, "norm"));
  }
}

Value MakeParameter(Interpreter& in, const Call& call) {
  Value data = call.Argument(0, "data");
  if (!data.May(Kind::kTensor)) data = in.NewTensor(in.FlowOf(data));
  for (Tensor* tensor : data.All<Tensor>()) MakeWeight(in, *tensor, true);
  return data;
}

}  // namespace

std::string LayerType(const Instance& instance) {
  if (instance.type == "torch.jit.ScriptModule") return "Module";
  return instance.type.starts_with("torch.nn.") ? std::string(LastPart(instance.type)) : "";
}

void InitialiseLayer(Interpreter& in, const Value& layer, const std::string& full_type,
                     const Call& call) {
  const std::string type = full_type.starts_with("Lazy") ? full_type.substr(4) : full_type;
  if (type == "Linear" || type == "Bilinear") {
    AddWeightAndBias(in, layer, true, Option(in, call, type == "Linear" ? 2 : 3, "bias", true));
  } else if (type.starts_with("Conv")) {
    AddWeightAndBias(in, layer, true, Option(in, call, 7, "bias", true));
  } else if (type.find("BatchNorm") != std::string::npos || type.starts_with("InstanceNorm")) {
    const bool batch = !type.starts_with("Instance");
    AddWeightAndBias(in, layer, Option(in, call, 3, "affine", batch), true);
    const bool tracks = Option(in, call, 4, "track_running_stats", batch) != false;
    for (const char* name : {"running_mean", "running_var", "num_batches_tracked"}) {
      SetState(in, layer, name, tracks ? Value(in.NewTensor({})) : in.None());
    }
  } else if (type == "GroupNorm") {
    AddWeightAndBias(in, layer, Option(in, call, 3, "affine", true), true);
  } else if (type == "LayerNorm" || type == "RMSNorm") {
    AddWeightAndBias(in, layer, Option(in, call, 2, "elementwise_affine", true),
                     type == "RMSNorm" ? false : Option(in, call, 3, "bias", true));
  } else if (OneOf(type, "Embedding EmbeddingBag PReLU")) {
    AddParameter(in, layer, "weight");
  } else if (OneOf(type, "RNN GRU LSTM RNNCell GRUCell LSTMCell")) {
    InitialiseRecurrent(in, layer, type, call);
  } else if (OneOf(type, "Sequential ModuleList ParameterList ModuleDict ParameterDict")) {
    InitialiseContainer(in, layer, type, call);
  } else if (OneOf(type, "MultiheadAttention TransformerEncoderLayer TransformerEncoder")) {
    InitialiseTransformer(in, layer, type, call);
  } else if (type.starts_with("Transformer")) {
    SetState(
        in, layer, "<weights>",
        in.NewTensor(
            in.Unknown(fmt::format("the weights of `{}`", type), in.FlowOf(call.positional)).flow));
  } else if (!type.starts_with("Dropout")) {
    SetState(
        in, layer, "inplace",
        in.FromTruth(Option(in, call, type.starts_with("ReLU") ? 0 : -1, "inplace", false), {}));
  }
  if (OneOf(type, "Linear Conv1d Conv2d Conv3d GroupNorm"))
    SetFirstSize(in, layer, call.Argument(1));
  if (type.starts_with("BatchNorm") || OneOf(type, "LayerNorm RMSNorm"))
    SetFirstSize(in, layer, call.Argument(0));
}

Answer CallLayer(Interpreter& in, const Call& call) {
  if (!call.name.starts_with("torch.nn.")) return std::nullopt;
  const std::string type(LastPart(call.name));
  if (type == "Parameter") return MakeParameter(in, call);
  if (type == "Buffer") return call.Argument(0);
  const bool is_class = !type.empty() && std::isupper(static_cast<unsigned char>(type[0])) != 0;
  if (!is_class || type == "DataParallel" ||
      !(OwnerPart(call.name) == "torch.nn" || Under(call.name, "torch.nn.modules"))) {
    return std::nullopt;
  }
  Value layer = Handle(in, "torch.nn." + type);
  if (type != "Module") InitialiseLayer(in, layer, type, call);
  return layer;
}

}  // namespace scrutineer::analysis
