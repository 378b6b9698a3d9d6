#include "reviewer/intake/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "reviewer/intake/json_field.h"

namespace scrutineer::intake {

const std::vector<std::pair<std::string, std::string>>& TensorTypes() {
  static const std::vector<std::pair<std::string, std::string>> kTypes = {
      {"float64", "F64"},
      {"float32", "F32"},
      {"float16", "F16"},
      {"bfloat16", "BF16"},
      {"float8_e4m3fn", "F8_E4M3"},
      {"float8_e5m2", "F8_E5M2"},
      {"float4_e2m1fn_x2", "F4"},
      {"int64", "I64"},
      {"int32", "I32"},
      {"int16", "I16"},
      {"int8", "I8"},
      {"uint8", "U8"},
      {"bool", "BOOL"}};
  return kTypes;
}

absl::StatusOr<uint64_t> FindTensor(std::string_view file, const std::string& key,
                                    const std::string& dtype, const std::vector<int64_t>& shape) {
  if (file.starts_with("version https://git-lfs")) {
    return absl::InvalidArgumentError("it is a Git LFS pointer; run `git lfs pull`");
  }
  uint64_t header = 0;
  if (file.size() >= sizeof header) std::memcpy(&header, file.data(), sizeof header);
  if (header == 0 || header > file.size() - sizeof header) {
    return absl::InvalidArgumentError("it is no safetensors file, or is cut short");
  }
  const uint64_t data = sizeof header + header;
  return ReadJson("its header", file.substr(sizeof header, header), [&](const JsonField& root) {
    const JsonField entry = root[key];
    if (!entry) entry.Refuse("is missing");
    const std::string& wanted = std::ranges::find(TensorTypes(), dtype, [](const auto& each) {
                                  return each.first;
                                })->second;
    if (entry["dtype"].String() != wanted)
      entry["dtype"].Refuse("must be " + wanted + ", as the definition says");
    std::vector<int64_t> sizes;
    const size_t digit = wanted.find_first_of("123468");
    double bytes = digit == std::string::npos ? 1 : std::stod(wanted.substr(digit, 2)) / 8;
    for (const JsonField& size : entry["shape"].Items())
      bytes *= static_cast<double>(sizes.emplace_back(size.Count()));
    // The file counts numbers, and PyTorch counts pairs.
    if (wanted == "F4" && !sizes.empty()) sizes.back() /= 2;
    if (sizes != shape)
      entry["shape"].Refuse(
          fmt::format("must be [{}], as the workload's axes say", fmt::join(shape, ", ")));
    const std::vector<JsonField> range = entry["data_offsets"].Items();
    if (range.size() != 2 || static_cast<double>(range[1].Count() - range[0].Count()) != bytes ||
        data + range[1].Count() > file.size()) {
      entry["data_offsets"].Refuse("does not fit the shape, or the file is cut short");
    }
    return data + range[0].Count();
  });
}

}  // namespace scrutineer::intake
