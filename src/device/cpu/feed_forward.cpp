#include "device/cpu/feed_forward.h"

#include <algorithm>

#include "device/batch.h"
#include "device/cpu/weights.h"

namespace rollmark::cpu {

// A gated block runs in parts, so that the inner activations of a batch stay in a core's cache.
FeedForward::FeedForward(const FeedForwardBlock& block, Products& products) {
  const WeightRows up = read_rows(block.up);
  if (!block.gate) {
    parts_.push_back({Linear::with_gelu(products, up), {products, read_rows(block.down)}});
    return;
  }
  constexpr int most_units = 2048;
  const WeightRows gate = read_rows(*block.gate);
  const int inner = gate.outputs;
  const int units = round_up(divide_up(inner, divide_up(inner, most_units)), depth_step);
  for (int start = 0; start < inner; start += units) {
    const int count = std::min(units, inner - start);
    parts_.push_back({.up = Linear::gated(products, some_outputs(gate, start, count),
                                          some_outputs(up, start, count), block.nonlinearity),
                      .down = {products, read_some_inputs(block.down, start, count)}});
  }
}

void FeedForward::add_to(Matrix& output, Activations& input, Activations& inner) const {
  for (const Part& part : parts_) {
    part.up.apply(input, inner);
    part.down.add_to(inner, output);
  }
}

}  // namespace rollmark::cpu
