// Operations that make a tensor from sizes and constants.

#include <fmt/format.h>

#include <algorithm>

#include "static/models/models.h"

namespace scrutineer::analysis {
namespace {

// Empty unless all are constant.
std::vector<int64_t> ConstantSizes(Interpreter& in, const std::vector<Value>& arguments) {
  const auto list = std::ranges::find_if(
      arguments, [](const Value& value) { return value.Is(Kind::kContainer); });
  const Elements elements = list != arguments.end() ? in.Iterate(*list) : Elements{arguments};
  std::vector<int64_t> sizes;
  for (const Value& size : elements.values) {
    if (!size.integer() || !elements.exact) return {};
    sizes.push_back(*size.integer());
  }
  return sizes;
}

}  // namespace

Answer CallFactory(Interpreter& in, std::string_view op, const Call& call) {
  const bool like = op.ends_with("_like");
  const bool method = op.starts_with("new_") || op == "new";
  std::string_view kind =
      op.substr(op.starts_with("new_") ? 4 : 0, like ? op.size() - 5 : std::string_view::npos);
  if (op == "new" || op == "empty_strided" || op.ends_with("Tensor")) {
    if (call.Argument(method ? 1 : 0).May(Kind::kContainer) && op != "empty_strided")
      return std::nullopt;
    kind = "empty";
  }
  const bool random = OneOf(kind, "rand randn randint randperm");
  if (!random && !OneOf(kind, "empty zeros ones full eye")) return std::nullopt;

  const Call sized = like || method ? call.WithoutFirst() : call;
  const std::vector<int64_t> sizes =
      like ? std::vector<int64_t>() : ConstantSizes(in, sized.positional);
  Flow flow;
  if (kind == "full") flow = in.FlowOf(sized.Argument(like ? 0 : 1, "fill_value"));
  if (random) flow = Flow({.source = Source::kRandom});
  const bool holds_nothing =
      std::ranges::count(sizes, 0) > 0 || (!like && sized.Everything().empty());
  if (kind == "empty" && !holds_nothing) {
    flow = in.Marked(Source::kUnwritten,
                     fmt::format("`{}` allocates memory and gives it no value", op));
  }
  const Value dtype = call.Argument(-1, "dtype");
  if (IsLowPrecision(dtype.name())) flow += Narrowed(in, dtype.name());
  if (Value out = call.Argument(-1, "out"); out.May(Kind::kTensor)) {
    StoreInto(in, out, flow, Store::kAll);
    return out;
  }
  const bool one_shape =
      like || (sized.positional.size() == 1 && !sized.positional[0].Is(Kind::kNumber));
  Tensor* tensor =
      in.NewTensor(flow, one_shape ? in.SymbolOf((like ? call : sized).Argument(0))
                                   : in.SymbolOf(sized.positional, SymbolOfName("items")));
  tensor->storage->sizes = sizes;
  tensor->storage->narrow = IsLowPrecision(dtype.name());
  if (const Tensor* model = like ? call.Argument(0).Only<Tensor>() : nullptr;
      model != nullptr && model->storage->input >= 0 && !model->reshaped)
    tensor->storage->sizes = model->storage->sizes;
  if (kind != "empty") MakeWeight(in, *tensor, false);
  return Value(tensor);
}

}  // namespace scrutineer::analysis
