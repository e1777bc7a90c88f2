#include "device/torch/recurrence.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_solve_triangular.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace rollmark::libtorch {
namespace {

constexpr int chunk_tokens = 64;

/// Each is runs x heads x tokens x its size.
struct Tokens {
  Tensor queries;
  Tensor keys;
  Tensor values;
  Tensor strengths;
  Tensor log_fades;

  Tokens some(std::int64_t first) const {
    const auto cut = [first](const Tensor& all) {
      return all.slice(2, first, first + chunk_tokens);
    };
    return {cut(queries), cut(keys), cut(values), cut(strengths), cut(log_fades)};
  }
};

/// A token's correction depends on those before it, so a chunk's solve one triangular system.
Tensor advance_chunk(const Tokens& chunk, const Tensor& matrices) {
  const Tensor total = chunk.log_fades.cumsum(2);
  const Tensor since_start = total.exp();
  // From the token of the column to that of the row.
  const Tensor between = total.sub(total.mT()).tril_().exp_().tril_();
  Tensor corrections =
      chunk.values.sub(chunk.keys.matmul(matrices).mul_(since_start)).mul_(chunk.strengths);
  if (total.size(2) > 1) {
    const Tensor overlaps = chunk.keys.matmul(chunk.keys.mT()).mul_(between).mul_(chunk.strengths);
    corrections = at::linalg_solve_triangular(overlaps.tril_(-1), corrections, /*upper=*/false,
                                              /*left=*/true, /*unitriangular=*/true);
  }
  const Tensor of_chunk = chunk.queries.matmul(chunk.keys.mT()).mul_(between).matmul(corrections);
  const Tensor results = chunk.queries.matmul(matrices).mul_(since_start).add_(of_chunk);
  const Tensor until_end = between.slice(2, -1).mT();
  matrices.mul_(since_start.slice(2, -1)).add_(chunk.keys.mul(until_end).mT().matmul(corrections));
  return results;
}

Tensor with_unit_length(const Tensor& vectors) {
  return vectors.mul(vectors.square().sum(-1, /*keepdim=*/true).add_(1e-6).rsqrt_());
}

}  // namespace

std::vector<Wave> plan_waves(std::span<const StateRun> runs, Upload& upload) {
  // The first wave that may read each state, and the first that may write it.
  std::map<StateId, int> readable;
  std::map<StateId, int> writable;
  std::map<std::pair<int, int>, std::array<Upload::Words, 3>> by_level_and_length;
  for (const StateRun& run : runs) {
    const int level = std::max(readable[run.from], writable[run.to]);
    writable[run.from] = std::max(writable[run.from], level + 1);
    readable[run.to] = writable[run.to] = level + 1;
    auto& [rows, from, to] = by_level_and_length[{level, run.rows}];
    for (int i = 0; i < run.rows; ++i) rows.push_back(run.first_row + i);
    from.push_back(run.from);
    to.push_back(run.to);
  }
  std::vector<Wave> waves;
  waves.reserve(by_level_and_length.size());
  for (const auto& [key, words] : by_level_and_length)
    waves.push_back({key.second, upload.add(words[0]), upload.add(words[1]), upload.add(words[2])});
  return waves;
}

Recurrence::Recurrence(const Place& place, const RecurrentShape& shape, const RecurrentBlock& block)
    : shape_(shape),
      projections_(place, {&block.channels, &block.gate, &block.strength, &block.step}),
      output_(place, {&block.output}),
      convolution_(place.in_f32().load(block.convolution)),
      rates_(place.in_f32().load_vector(block.log_rate).exp()),
      step_biases_(place.in_f32().load_vector(block.step_bias)),
      norm_(place, block.norm) {}

std::int64_t Recurrence::state_floats(const RecurrentShape& shape) {
  return std::int64_t{shape.value_heads} * shape.key_size * shape.value_size +
         std::int64_t{shape.taps - 1} * shape.channels();
}

void Recurrence::apply(const Tensor& input, std::span<const Wave> waves, const Tensor& upload,
                       const Tensor& states, const Tensor& out) const {
  const Tensor projected = projections_(input);
  const std::int64_t width = std::int64_t{shape_.value_heads} * shape_.value_size;
  const Tensor results = at::empty({input.size(0), width}, input.options());
  for (const Wave& wave : waves) {
    const Tensor rows = wave.rows.in(upload).to(at::kLong);
    const Tensor from = wave.from.in(upload);
    const Tensor own =
        states.index_select(0, from.clamp_min(0)).masked_fill_(from.lt(0).unsqueeze(1), 0);
    const Tensor some = projected.index_select(0, rows).to(at::kFloat);
    const Tensor found = advance(some.view({from.size(0), wave.length, -1}), own);
    results.index_copy_(0, rows, found.reshape({-1, width}).to(results.scalar_type()));
    states.index_copy_(0, wave.to.in(upload).to(at::kLong), own);
  }
  output_(results, out);
}

Tensor Recurrence::advance(const Tensor& projected, const Tensor& states) const {
  const std::int64_t heads = shape_.value_heads;
  const std::int64_t keys = std::int64_t{shape_.key_heads} * shape_.key_size;
  const std::int64_t values = heads * shape_.value_size;
  const auto parts = projected.split_with_sizes({shape_.channels(), values, heads, heads}, 2);
  const Tensor matrices = states.slice(1, 0, values * shape_.key_size)
                              .unflatten(1, {heads, shape_.key_size, shape_.value_size});
  const auto channels = convolve(parts[0], states.slice(1, values * shape_.key_size))
                            .split_with_sizes({keys, keys, values}, 2);
  const auto by_head = [](const Tensor& rows, std::int64_t count) {
    return rows.unflatten(2, {count, -1}).transpose(1, 2);
  };
  const auto for_value_heads = [&](const Tensor& rows) {
    return with_unit_length(by_head(rows, shape_.key_heads))
        .repeat_interleave(heads / shape_.key_heads, 1);
  };
  const Tensor log_fades = at::softplus(parts[3].add(step_biases_)).mul_(rates_).neg_();
  const Tokens tokens{.queries = for_value_heads(channels[0]).div_(std::sqrt(shape_.key_size)),
                      .keys = for_value_heads(channels[1]),
                      .values = by_head(channels[2], heads),
                      .strengths = by_head(parts[2].sigmoid(), heads),
                      .log_fades = by_head(log_fades, heads)};
  std::vector<Tensor> results;
  for (std::int64_t first = 0; first < projected.size(1); first += chunk_tokens)
    results.push_back(advance_chunk(tokens.some(first), matrices));
  return norm_(at::cat(results, 2)).mul_(at::silu(by_head(parts[1], heads))).transpose(1, 2);
}

Tensor Recurrence::convolve(const Tensor& channels, const Tensor& earlier) const {
  const std::int64_t length = channels.size(1);
  const Tensor before = earlier.unflatten(1, {shape_.taps - 1, shape_.channels()});
  const Tensor all = at::cat({before, channels}, 1);
  before.copy_(all.slice(1, length));
  const Tensor sum = all.narrow(1, 0, length).mul(convolution_.select(1, 0));
  for (int tap = 1; tap < shape_.taps; ++tap)
    sum.addcmul_(all.narrow(1, tap, length), convolution_.select(1, tap));
  return at::silu(sum);
}

}  // namespace rollmark::libtorch
