#include "device/cpu/recurrence.h"

#include <algorithm>
#include <cmath>

#include "device/cpu/delta_rule.h"
#include "device/cpu/nonlinearities.h"

namespace rollmark::cpu {
namespace {

float softplus(float x) { return x > 20 ? x : std::log1p(std::exp(x)); }

/// Consecutive channels: their place among all, and among those of one key head.
struct Channels {
  int in_layer;
  int in_head;
  int count;
};

}  // namespace

/// Works on one key head, with its value heads. Its part of a state has their `DeltaLayout`s, and
/// then the channels of the last tokens, for the convolution.
class alignas(cache_line) Recurrence::KeyHead {
 public:
  struct Task {
    const Weights& weights;
    const Matrix& projected;
    Activations& results;
    int head;
  };

  KeyHead(const RecurrentShape& shape, Dtype weights)
      : shape_(shape),
        layout_(shape),
        group_(shape.value_heads / shape.key_heads),
        channel_count_(2 * shape.key_size + group_ * shape.value_size),
        rule_(shape, /*reads_bf16=*/weights == Dtype::bf16 || weights == Dtype::int8),
        unit_weights_(shape.key_size, 1 / std::sqrt(static_cast<float>(shape.key_size))) {}

  std::size_t state_floats() const {
    return round_up(group_ * layout_.size + (shape_.taps - 1) * channel_count_, column_step);
  }

  void advance(const Task& task, const StateRun& run, float* state) {
    for (int done = 0; done < run.rows;) {
      const int first = (run.position + done) % chunk_tokens;
      const int count = std::min(chunk_tokens - first, run.rows - done);
      convolve(task, run.first_row + done, count, state + std::ptrdiff_t{group_} * layout_.size);
      find_keys_and_queries(count);
      for (int member = 0; member < group_; ++member) {
        float* own = state + std::ptrdiff_t{member} * layout_.size;
        advance_value_head(task, member, run.first_row + done, first, own);
      }
      done += count;
    }
  }

  /// Starts to fetch the short pieces of a run, whose reads would each wait for memory.
  void prefetch_run(const Task& task, const StateRun& run, const float* state) const {
    const auto fetch = [](const float* from, std::size_t count) {
      prefetch(reinterpret_cast<const std::byte*>(from), count * sizeof(float));
    };
    fetch(state + std::ptrdiff_t{group_} * layout_.size, (shape_.taps - 1UL) * channel_count_);
    for (const Channels& channels : channels_of(task.head))
      fetch(task.projected.row(run.first_row) + channels.in_layer, channels.count);
  }

 private:
  std::array<Channels, 3> channels_of(int head) const {
    const int size = shape_.key_size;
    const int all_keys = shape_.key_heads * size;
    const int values = group_ * shape_.value_size;
    return {{{head * size, 0, size},
             {all_keys + head * size, size, size},
             {2 * all_keys + head * values, 2 * size, values}}};
  }

  void convolve(const Task& task, int first_row, int count, float* earlier) {
    const int before = shape_.taps - 1;
    inputs_.resize(before + count, channel_count_);
    copy_rows({earlier, channel_count_}, inputs_.from(0), before, channel_count_);
    convolved_.resize(count, channel_count_);
    std::fill(convolved_.row(0), convolved_.row(count), 0.0F);
    for (const auto [in_layer, in_head, size] : channels_of(task.head)) {
      copy_rows(task.projected.read_from(first_row, in_layer), inputs_.from(before, in_head), count,
                size);
      for (int tap = 0; tap < shape_.taps; ++tap) {
        const auto weights =
            std::span(task.weights.convolution).subspan(tap * shape_.channels() + in_layer, size);
        for (int row = 0; row < count; ++row)
          add_products(weights, inputs_.row(row + tap) + in_head, convolved_.row(row) + in_head);
      }
    }
    times_sigmoid({convolved_.row(0), convolved_.row(count)}, convolved_.row(0));
    copy_rows(inputs_.read_from(count), {earlier, channel_count_}, before, channel_count_);
  }

  /// A key gets the length 1, and a query the length 1 / sqrt(size).
  void find_keys_and_queries(int count) {
    const int size = shape_.key_size;
    const float epsilon = 1e-6F / static_cast<float>(size);
    vectors_.resize(2 * count, size);
    for (int row = 0; row < count; ++row) {
      rms_norm(convolved_.row(row) + size, unit_weights_, epsilon, vectors_.row(row));
      float* query = vectors_.row(count + row);
      rms_norm(convolved_.row(row), unit_weights_, epsilon, query);
      scale_row({query, query + size}, unit_weights_[0], query);
    }
  }

  void advance_value_head(const Task& task, int member, int first_row, int first, float* state) {
    const int count = convolved_.rows();
    const int size = shape_.value_size;
    const int head = task.head * group_ + member;
    const int first_strength = shape_.channels() + shape_.value_heads * size;
    std::array<float, chunk_tokens> strengths{};
    std::array<float, chunk_tokens> fades{};
    values_.resize(count, layout_.width);
    for (int row = 0; row < count; ++row) {
      const float* strength = task.projected.row(first_row + row) + first_strength + head;
      const float step = softplus(strength[shape_.value_heads] + task.weights.step_biases[head]);
      strengths[row] = 1 / (1 + std::exp(-*strength));
      fades[row] = std::exp(-std::exp(task.weights.log_rates[head]) * step);
      const float* value = convolved_.row(row) + (2 * shape_.key_size + member * size);
      std::fill(std::copy_n(value, size, values_.row(row)), values_.row(row) + layout_.width, 0);
    }
    const Rows results =
        rule_.advance(state, {first, count, vectors_.read_from(0), values_.read_from(0),
                              strengths.data(), fades.data()});
    put_results(task, results, {first_row, head * size, count, size});
  }

  void put_results(const Task& task, Rows results, const Area& area) {
    for (int row = 0; row < area.rows; ++row) {
      float* result = results.data + row * results.stride;
      const float* gates = task.projected.row(area.row + row) + shape_.channels() + area.column;
      task.weights.norm.apply(result, result);
      const std::span gated(values_.row(row), area.columns);
      std::ranges::fill(gated, 0);
      add_products({result, gated.size()}, gates, gated.data());
      times_sigmoid(gated, gates);
    }
    task.results.put(values_.read_from(0), area);
  }

  const RecurrentShape& shape_;
  DeltaLayout layout_;
  int group_;
  int channel_count_;
  DeltaRule rule_;
  std::vector<float> unit_weights_;
  Matrix inputs_;
  Matrix convolved_;
  Matrix vectors_;
  Matrix values_;
};

Recurrence::Weights::Weights(const RecurrentBlock& block, Products& products)
    : projections(products, stacked({read_rows(block.channels), read_rows(block.gate),
                                     read_rows(block.strength), read_rows(block.step)})),
      output(products, read_rows(block.output)),
      log_rates(all_floats(block.log_rate)),
      step_biases(all_floats(block.step_bias)),
      norm(block.norm) {
  const std::vector<float> by_channel = all_floats(block.convolution);
  for (int tap = 0; tap < block.convolution.columns; ++tap) {
    for (std::size_t at = tap; at < by_channel.size(); at += block.convolution.columns)
      convolution.push_back(by_channel[at]);
  }
}

Recurrence::Recurrence(const RecurrentShape& shape, Products& products)
    : shape_(shape), pool_(products.pool()), results_(products.precision().input) {
  for (int worker = 0; shape.layers > 0 && worker < pool_.threads(); ++worker)
    heads_.emplace_back(shape, products.precision().weights);
}

Recurrence::~Recurrence() = default;

std::size_t Recurrence::state_bytes() const {
  if (heads_.empty()) return 0;
  return heads_[0].state_floats() * sizeof(float) * shape_.key_heads * shape_.layers;
}

void Recurrence::prepare(const Batch& batch) {
  while (std::ssize(states_) < batch.state_count) states_.emplace_back(state_bytes());
  runs_ = batch.state_runs;
}

void Recurrence::add_to(Matrix& state, Activations& input, const Weights& weights, int layer) {
  weights.projections.apply(input, projected_);
  results_.resize(projected_.rows(), shape_.value_heads * shape_.value_size);
  pool_.run(shape_.key_heads, [&](int head, int worker) {
    const std::size_t size = heads_[worker].state_floats();
    const auto part_of = [&](StateId id) {
      return reinterpret_cast<float*>(states_[id].data()) +
             (layer * shape_.key_heads + head) * size;
    };
    const KeyHead::Task task{weights, projected_, results_, head};
    for (const StateRun& run : runs_) {
      if (const StateRun* next = &run + 1; &run != &runs_.back())
        heads_[worker].prefetch_run(task, *next, part_of(next->to));
      if (run.from == empty_state) {
        std::fill_n(part_of(run.to), size, 0.0F);
      } else if (run.from != run.to) {
        std::copy_n(part_of(run.from), size, part_of(run.to));
      }
      heads_[worker].advance(task, run, part_of(run.to));
    }
  });
  weights.output.add_to(results_, state);
}

}  // namespace rollmark::cpu
