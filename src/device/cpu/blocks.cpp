#include "device/cpu/blocks.h"

#include <algorithm>

#include "device/cpu/experts.h"
#include "device/cpu/instruction_set.h"
#include "device/cpu/nonlinearities.h"
#include "device/cpu/recurrence.h"
#include "device/cpu/self_attention.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

std::span<float> row_of(Matrix& matrix, int index) {
  return {matrix.row(index), static_cast<std::size_t>(matrix.columns())};
}

class CpuBlocks final : public Blocks {
 public:
  CpuBlocks(ModelShape shape, Dtype dtype, ComputePool& pool)
      : shape_(std::move(shape)),
        dtype_(dtype),
        pool_(pool),
        products_(pool, best_precision(dtype)),
        attention_(shape_, dtype, products_),
        recurrence_(shape_.recurrent, products_),
        experts_(products_),
        input_(products_.precision().input),
        inner_(products_.precision().input) {}

  Operation load(const EmbeddingBlock& block) override {
    // Tables that are added up stay exact.
    const Dtype dtype = block.is_sum() ? Dtype::f32 : unquantised(dtype_);
    const auto table = [&](const std::optional<SavedTensor>& saved) {
      return saved ? std::make_shared<const Embedding>(read_rows(*saved), dtype, pool_) : nullptr;
    };
    const int second_segment = block.segments && block.segments->rows > 1 ? 1 : 0;
    return [this, tokens = table(block.tokens), segments = table(block.segments),
            positions = table(block.positions), second_segment, scale = block.scale] {
      for_each_row(pool_, state_.rows(), [&](int index) {
        const BatchRow& row = rows_[index];
        tokens->look_up(row.token, state_.row(index));
        if (scale != 1) scale_row(row_of(state_, index), scale, state_.row(index));
        if (segments) add_entry(*segments, row.is_in_second_text ? second_segment : 0, index);
        if (positions) add_entry(*positions, row.position, index);
      });
    };
  }

  Operation load(const std::optional<NormBlock>& block, NormTarget target) override {
    return [this, norm = std::optional<Norm>(block), target] {
      input_.resize(state_.rows(), state_.columns());
      for_each_row(pool_, state_.rows(), [&](int index) {
        float* result = target == NormTarget::state || !norm ? state_.row(index) : spare_row();
        if (norm) norm->apply(state_.row(index), result);
        input_.put_row(index, result);
      });
    };
  }

  Operation load(const AttentionBlock& block, int layer) override {
    const auto weights = std::make_shared<const SelfAttention::Weights>(block, products_,
                                                                        attention_.operand_dtype());
    return adding(block.result, [this, weights, layer](Matrix& output) {
      attention_.add_to(output, input_, *weights, layer);
    });
  }

  Operation load(const RecurrentBlock& block, int layer) override {
    const auto weights = std::make_shared<const Recurrence::Weights>(block, products_);
    return [this, weights, layer] { recurrence_.add_to(state_, input_, *weights, layer); };
  }

  Operation load(const FeedForwardBlock& block) override {
    const auto weights = std::make_shared<const FeedForward>(block, products_);
    return adding(block.result,
                  [this, weights](Matrix& output) { weights->add_to(output, input_, inner_); });
  }

  Operation load(const ExpertsBlock& block, const NormBlock& norm) override {
    const auto weights = std::make_shared<const Experts::Weights>(experts_.load(block, norm));
    return [this, weights] { experts_.add_to(state_, *weights); };
  }

  Operation drop_unread_rows() override {
    return [this] {
      for (int place = 0; place < std::ssize(read_rows_); ++place) {
        if (read_rows_[place] == place) continue;
        std::ranges::copy(row_of(state_, read_rows_[place]), state_.row(place));
      }
      state_.keep_rows(std::max(static_cast<int>(read_rows_.size()), 1));
    };
  }

  void load(const OutputBlock& block) override {
    if (block.norm) final_norm_.emplace(*block.norm);
    if (block.table) output_.emplace(products_, read_rows(*block.table));
    logit_scale_ = block.scale;
    logit_cap_ = block.cap;
  }

  std::size_t page_bytes() const override { return attention_.page_bytes(); }
  std::size_t state_bytes() const override { return recurrence_.state_bytes(); }

  void submit(const Batch& batch, const OutputRequests& wanted, const Operation& forward) override {
    rows_ = batch.rows();
    outputs_ = batch.outputs;
    state_.resize(static_cast<int>(rows_.size()), shape_.hidden_size);
    attention_.prepare(batch, rows_);
    recurrence_.prepare(batch);
    wanted_ = &wanted;
    list_read_rows();
    forward();
  }

  void collect(OutputSink& sink) override {
    sink_ = &sink;
    for (int index = 0; index < std::ssize(wanted_->states); ++index)
      sink_->take_state(index, final_state(wanted_->states[index].row));
    give_logits(wanted_->logits);
  }

 private:
  /// The operation that adds a block's result to the state.
  Operation adding(const BlockResult& how, const std::function<void(Matrix&)>& add_to) {
    if (!how.norm && how.scale == 1) return [this, add_to] { add_to(state_); };
    return [this, add_to, norm = std::optional<Norm>(how.norm), scale = how.scale] {
      change_.resize(state_.rows(), state_.columns());
      for_each_row(pool_, change_.rows(),
                   [&](int index) { std::ranges::fill(row_of(change_, index), 0); });
      add_to(change_);
      for_each_row(pool_, change_.rows(), [&](int index) {
        const std::span<float> row = row_of(change_, index);
        if (norm) norm->apply(row.data(), row.data());
        scale_row(row, scale, row.data());
        add_rows(change_.read_from(index), state_.from(index), 1, state_.columns());
      });
    };
  }

  void list_read_rows() {
    read_rows_.assign(outputs_.begin(), outputs_.end());
    for (const StateRequest& request : wanted_->states) read_rows_.push_back(request.row);
    std::ranges::sort(read_rows_);
    read_rows_.erase(std::ranges::unique(read_rows_).begin(), read_rows_.end());
  }

  /// The calling thread's own.
  float* spare_row() const {
    thread_local std::vector<float> row;
    row.resize(shape_.hidden_size);
    return row.data();
  }

  void add_entry(const Embedding& table, int entry, int row) {
    float* spare = spare_row();
    table.look_up(entry, spare);
    add_rows({spare, 0}, {state_.row(row), 0}, 1, shape_.hidden_size);
  }

  /// Valid until the next call.
  std::span<const float> final_state(int batch_row) {
    const auto found = std::ranges::lower_bound(read_rows_, batch_row);
    const int row = static_cast<int>(found - read_rows_.begin());
    float* result = final_norm_ ? spare_row() : state_.row(row);
    if (final_norm_) final_norm_->apply(state_.row(row), result);
    return {result, static_cast<std::size_t>(shape_.hidden_size)};
  }

  /// A tile of outputs at a time, since a row of logits can take 600 kB.
  void give_logits(std::span<const LogitsRequest> wanted) {
    int next = 0;
    for (int first = 0; first < std::ssize(outputs_); first += tile_rows) {
      const int count = std::min(tile_rows, static_cast<int>(outputs_.size()) - first);
      input_.resize(count, shape_.hidden_size);
      for (int i = 0; i < count; ++i) input_.put_row(i, final_state(outputs_[first + i]).data());
      output_.value().apply(input_, logits_);
      if (logit_scale_ != 1 || logit_cap_ != 0) bound_logits();

      const auto beyond =
          std::ranges::lower_bound(wanted, first + count, {}, &LogitsRequest::output);
      const int end = static_cast<int>(beyond - wanted.begin());
      pool_.run(end - next, [&](int index, int worker) {
        sink_->take_logits(next + index, row_of(logits_, wanted[next + index].output - first),
                           worker);
      });
      next = end;
    }
  }

  void bound_logits() {
    pool_.run(logits_.rows(), [&](int index, int /*worker*/) {
      scale_row(row_of(logits_, index), logit_scale_, logits_.row(index));
      if (logit_cap_ != 0) soft_cap(row_of(logits_, index), logit_cap_);
    });
  }

  ModelShape shape_;
  Dtype dtype_;
  ComputePool& pool_;
  Products products_;
  SelfAttention attention_;
  Recurrence recurrence_;
  Experts experts_;
  std::optional<Norm> final_norm_;
  std::optional<Linear> output_;
  float logit_scale_ = 1;
  float logit_cap_ = 0;

  std::vector<BatchRow> rows_;
  std::span<const int> outputs_;
  /// In order. They are all that the state holds at the end of a pass.
  std::vector<int> read_rows_;
  const OutputRequests* wanted_ = nullptr;
  OutputSink* sink_ = nullptr;
  Matrix state_;
  /// A result that is normed or scaled before it joins the state.
  Matrix change_;
  /// What the next product reads, and a second for where one product feeds another.
  Activations input_;
  Activations inner_;
  Matrix logits_;
};

}  // namespace

std::unique_ptr<Blocks> open_blocks(const ModelShape& shape, Dtype dtype, ComputePool& pool) {
  return std::make_unique<CpuBlocks>(shape, dtype, pool);
}

}  // namespace rollmark::cpu
