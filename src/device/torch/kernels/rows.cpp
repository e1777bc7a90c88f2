#include "device/torch/kernels/rows.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/silu.h>

namespace rollmark::libtorch {

Launch AddNorm::launch(const CompiledKernel& /*kernel*/) const {
  return {{size_of(state, 0), 1},
          {state, change, weight, out, size_of(state, 1), keeps_state ? 1 : 0, epsilon}};
}

void AddNorm::twin() const {
  keeps_state ? state.add_(change) : state.copy_(change);
  out.copy_(at::rms_norm(state, {state.size(1)}, weight, epsilon));
}

Launch RotateAndStore::launch(const CompiledKernel& kernel) const {
  const bool has_norms = norms.defined();
  return {
      {size_of(projected, 0), divide_up(size_of(projected, 1), kernel.block)},
      {projected, angles, has_norms ? norms : angles, slots, queries, cache, size_of(queries, 1),
       size_of(cache, 1) / 2, size_of(cache, 3), has_norms ? 1 : 0, epsilon}};
}

void rotate_heads(const Tensor& heads, const Tensor& angles) {
  const auto halves = heads.chunk(2, 2);
  const auto waves = angles.unsqueeze(2).unbind();
  heads.copy_(at::cat({halves[0].mul(waves[0]).sub_(halves[1].mul(waves[1])),
                       halves[1].mul(waves[0]).add_(halves[0].mul(waves[1]))},
                      2));
}

void RotateAndStore::twin() const {
  const std::int64_t query_heads = queries.size(1);
  const Tensor heads = projected.to(at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  const Tensor turning = heads.narrow(1, 0, query_heads + cache.size(1) / 2);
  if (norms.defined())
    turning.copy_(at::rms_norm(turning, {cache.size(3)}, std::nullopt, epsilon).mul_(norms));
  rotate_heads(turning, angles);
  queries.copy_(heads.narrow(1, 0, query_heads));

  const Tensor rows = slots.ge(0).nonzero().squeeze(1);
  const Tensor places = slots.index_select(0, rows).to(at::kLong);
  const Tensor stored = heads.narrow(1, query_heads, cache.size(1)).index_select(0, rows);
  cache.transpose(1, 2).index_put_(
      {places.floor_divide(page_tokens), places.remainder(page_tokens)},
      stored.to(cache.scalar_type()));
}

Launch Gate::launch(const CompiledKernel& kernel) const {
  return {{size_of(out, 0), divide_up(size_of(out, 1), kernel.block)},
          {halves, out, size_of(out, 1)}};
}

void Gate::twin() const {
  const auto parts = halves.to(at::kFloat).chunk(2, 1);
  out.copy_(at::silu(parts[0]).mul_(parts[1]));
}

Upload::Words CopyPages::words_for(std::span<const PageCopy> copies) {
  Upload::Words words{static_cast<std::int32_t>(copies.size())};
  for (const auto& [from, to] : copies) words.insert(words.end(), {from, to});
  return words;
}

Launch CopyPages::launch(const CompiledKernel& kernel) const {
  const auto width = static_cast<std::int32_t>(cache.stride(0));
  return {{divide_up(width, kernel.block), 1}, {cache, upload, which, width}};
}

// One gather serves all, once a copy of a copy has its first source.
void CopyPages::twin() const {
  std::map<std::int64_t, std::int64_t> sources;
  for (const auto& [from, to] : copies) {
    const std::int64_t source = sources.contains(from) ? sources[from] : from;
    sources[to] = source;
  }
  std::vector<std::int64_t> pairs;
  for (const auto& [to, from] : sources) pairs.insert(pairs.end(), {to, from});
  const auto both = Place{cache.device(), at::kLong}.upload(pairs).view({-1, 2}).unbind(1);
  cache.index_copy_(0, both[0], cache.index_select(0, both[1]));
}

void check_row_kernels(const ModelShape& shape, Kernels& kernels) {
  const std::int64_t width = shape.hidden_size;
  const std::int64_t size = shape.head_size;
  const std::int64_t turning = shape.query_heads + shape.kv_heads;
  const auto random_cache = [&](RandomData& data) {
    return data.typed({4, std::int64_t{2} * shape.kv_heads, page_tokens, size});
  };
  for (const bool flag : {false, true}) {
    kernels.check([&](RandomData& data) {
      return AddNorm{data.exact({3, width}),
                     data.typed({3, width}),
                     data.exact({width}),
                     data.typed({3, width}),
                     flag,
                     0.1F};
    });
    kernels.check([&](RandomData& data) {
      return RotateAndStore{.projected = data.typed({3, turning + shape.kv_heads, size}),
                            .angles = data.exact({2, 3, size / 2}),
                            .norms = flag ? data.exact({turning, size}) : Tensor(),
                            .slots = data.place().upload(Upload::Words{37, -1, 15}),
                            .queries = data.typed({3, shape.query_heads, size}),
                            .cache = random_cache(data),
                            .epsilon = 0.1F};
    });
  }
  kernels.check([](RandomData& data) {
    constexpr std::int64_t inner = 2120;
    return Gate{data.typed({2, 2 * inner}, 2), data.typed({2, inner})};
  });
  const std::vector<PageCopy> copies{{0, 1}, {3, 0}, {1, 2}};
  kernels.check([&](RandomData& data) {
    Upload upload(1);
    upload.add_listed(0, CopyPages::words_for(copies));
    return CopyPages{random_cache(data), data.place().upload(upload.words()), 0, copies};
  });
}

}  // namespace rollmark::libtorch
