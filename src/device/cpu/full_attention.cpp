#include "device/cpu/full_attention.h"

#include <algorithm>

#include "device/cpu/attention_kernels.h"
#include "device/cpu/small_product.h"
#include "device/cpu/vector_ops.h"

namespace rollmark::cpu {
namespace {

constexpr int queries_at_once = 48;

/// Pads the new rows with zeros, to whole steps.
void transpose(ConstRows from, int rows, int columns, Matrix& to) {
  to.resize(columns, round_up(rows, column_step));
  for (int first = 0; first < to.columns(); first += column_step) {
    for (int column = 0; column < columns; ++column) {
      for (int row = first; row < first + column_step; ++row)
        to.row(column)[row] = row < rows ? from.data[row * from.stride + column] : 0;
    }
  }
}

/// Whole steps of columns that cover those from `first` to `last`.
struct Columns {
  Columns(int first, int last)
      : start(first / column_step * column_step), count(round_up(last + 1, column_step) - start) {}

  int start;
  int count;
};

}  // namespace

RelativeHeads::RelativeHeads(const Matrix& projected, std::vector<int> of_distances)
    : rows(std::move(of_distances)) {
  const int width = projected.columns() / 3;
  transpose(projected.read_from(0), projected.rows(), width, queries);
  transpose(projected.read_from(0, width), projected.rows(), width, keys);
}

/// Works on one head of one span at a time.
class alignas(cache_line) FullAttention::Head {
 public:
  /// `area` is the head's place among the queries, and in the output.
  void attend(const Layer& layer, Matrix& projected, const Area& area, Activations& output) {
    layer_ = layer;
    area_ = area;
    read_head(projected);
    for (int first = 0; first < area.rows; first += queries_at_once) {
      const int count = std::min(queries_at_once, area.rows - first);
      const ConstRows queries = projected.read_from(area.row + first, area.column);
      const Columns seen(first_seen(first), last_seen(first + count - 1));
      scores_.resize(count, seen.count);
      put_product(queries, keys_.read_from(0, seen.start), {count, area.columns, seen.count},
                  scores_.from(0));
      if (layer.relative != nullptr) add_relative(queries, first, seen);
      mix(first, seen);
      output.put(sums_.read_from(0), {area.row + first, area.column, count, area.columns});
    }
  }

 private:
  int reach() const { return layer_.form.window > 0 ? layer_.form.window - 1 : area_.rows; }
  int first_seen(int query) const { return std::max(query - reach(), 0); }
  int last_seen(int query) const { return std::min(query + reach(), area_.rows - 1); }

  void read_head(Matrix& projected) {
    const int width = projected.columns() / 3;
    const int size = area_.columns;
    const ConstRows keys = projected.read_from(area_.row, width + area_.column);
    transpose(keys, area_.rows, size, keys_);
    values_.resize(area_.rows, round_up(size, column_step));
    for (int row = 0; row < area_.rows; ++row) {
      float* query = projected.row(area_.row + row) + area_.column;
      scale_row({query, query + size}, layer_.form.scale, query);
      const float* value = query + std::ptrdiff_t{2} * width;
      std::fill(std::copy_n(value, size, values_.row(row)), values_.row(row) + values_.columns(),
                0);
    }
    if (layer_.relative != nullptr)
      meet_distances(keys, area_.rows, layer_.relative->queries, 1 - area_.rows, area_.rows - 1,
                     of_keys_);
  }

  /// Fills the columns of `out` that the distances from `least` to `most` have.
  void meet_distances(ConstRows vectors, int count, const Matrix& table, int least, int most,
                      Matrix& out) const {
    const Columns used(layer_.relative->column_of(least), layer_.relative->column_of(most));
    out.resize(count, table.columns());
    put_product(vectors, table.read_from(area_.column, used.start),
                {count, area_.columns, used.count}, out.from(0, used.start));
  }

  void add_relative(ConstRows queries, int first, Columns seen) {
    const RelativeHeads& relative = *layer_.relative;
    const int count = scores_.rows();
    meet_distances(queries, count, relative.keys, first + 1 - area_.rows, first + count - 1,
                   of_queries_);
    const int end = std::min(seen.start + seen.count, area_.rows);
    for (int key = seen.start; key < end; ++key) {
      for (int query = 0; query < count; ++query) {
        const int column = relative.column_of(first + query - key);
        scores_.row(query)[key - seen.start] +=
            of_queries_.row(query)[column] + layer_.form.scale * of_keys_.row(key)[column];
      }
    }
  }

  void mix(int first, Columns seen) {
    const int count = scores_.rows();
    std::array<float, queries_at_once> totals{};
    for (int query = 0; query < count; ++query) {
      float* scores = scores_.row(query);
      const int last = last_seen(first + query) - seen.start;
      totals[query] =
          softmax_weights(scores, first_seen(first + query) - seen.start, last, Dtype::f32);
      std::fill(scores + last + 1, scores + seen.count, 0.0F);
    }
    sums_.resize(count, values_.columns());
    const int depth = std::min(seen.count, area_.rows - seen.start);
    put_product(scores_.read_from(0), values_.read_from(seen.start),
                {count, depth, sums_.columns()}, sums_.from(0));
    for (int query = 0; query < count; ++query) {
      float* sums = sums_.row(query);
      scale_row({sums, sums + area_.columns}, 1 / totals[query], sums);
    }
  }

  Layer layer_{};
  Area area_{};
  /// A column for each key.
  Matrix keys_;
  Matrix values_;
  Matrix scores_;
  Matrix sums_;
  /// The products of some queries, and of all keys, with the distances.
  Matrix of_queries_;
  Matrix of_keys_;
};

FullAttention::FullAttention(const ModelShape& shape, ComputePool& pool)
    : shape_(shape), pool_(pool), heads_(pool.threads()) {}

FullAttention::~FullAttention() = default;

void FullAttention::prepare(const Batch& batch) {
  starts_ = {0};
  for (const Span& span : batch.spans)
    starts_.push_back(starts_.back() + static_cast<int>(span.tokens.size()));
}

void FullAttention::apply(const Layer& layer, Matrix& projected, Activations& output) {
  const int spans = static_cast<int>(starts_.size()) - 1;
  output.resize(projected.rows(), shape_.query_heads * shape_.head_size);
  pool_.run(spans * shape_.query_heads, [&](int task, int worker) {
    const int span = task % spans;
    const Area area{.row = starts_[span],
                    .column = task / spans * shape_.head_size,
                    .rows = starts_[span + 1] - starts_[span],
                    .columns = shape_.head_size};
    heads_[worker].attend(layer, projected, area, output);
  });
}

}  // namespace rollmark::cpu
