#include "device/cpu/weight_rows.h"

#include <algorithm>

namespace rollmark::cpu {

WeightRows some_outputs(const WeightRows& whole, int start, int count) {
  const int real = std::min(count, whole.outputs - start);
  WeightRows slice{.outputs = count, .inputs = whole.inputs, .read = {}};
  slice.read = [&whole, start, real](int first, int rows, float* into) {
    const int present = std::clamp(real - first, 0, rows);
    const std::ptrdiff_t width = whole.inputs;
    if (present > 0) whole.read(start + first, present, into);
    std::fill(into + present * width, into + rows * width, 0.0F);
  };
  if (!whole.bias.empty()) {
    slice.bias.assign(whole.bias.begin() + start, whole.bias.begin() + start + real);
    slice.bias.resize(count);
  }
  return slice;
}

WeightRows stacked(const std::vector<WeightRows>& parts) {
  WeightRows all{.outputs = 0, .inputs = parts.front().inputs, .read = {}};
  for (const WeightRows& part : parts) {
    all.outputs += part.outputs;
    all.bias.insert(all.bias.end(), part.bias.begin(), part.bias.end());
  }
  all.read = [parts](int first, int count, float* into) {
    for (const WeightRows& part : parts) {
      const int rows = std::clamp(part.outputs - first, 0, count);
      if (rows > 0) part.read(first, rows, into);
      into += static_cast<std::size_t>(rows) * part.inputs;
      count -= rows;
      first = std::max(first - part.outputs, 0);
    }
  };
  return all;
}

}  // namespace rollmark::cpu
