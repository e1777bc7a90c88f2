#include "device/cpu/full_attention.h"

#include <algorithm>

#include "device/cpu/attention_kernels.h"
#include "device/cpu/small_product.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

constexpr int queries_at_once = 48;

/// The 32-bit words that hold so many numbers.
int words_of(int numbers, Dtype dtype) {
  return divide_up(numbers * static_cast<int>(size_of(dtype)), sizeof(float));
}

/// Makes the left side of a product.
void as_words(ConstRows from, int rows, int columns, Dtype dtype, Matrix& to) {
  to.resize(rows, words_of(columns, dtype));
  narrow_rows(from, rows, columns, dtype, reinterpret_cast<std::byte*>(to.row(0)),
              to.stride() * sizeof(float));
}

/// Pads the new rows with zeros, to whole steps.
void transpose(const Matrix& from, Matrix& to) {
  to.resize(from.columns(), round_up(from.rows(), column_step));
  transpose_rows(from.read_from(0), from.rows(), from.columns(), to.from(0));
}

/// Whole steps of columns that cover those from `first` to `last`.
struct Columns {
  Columns(int first, int last)
      : start(first / column_step * column_step), count(round_up(last + 1, column_step) - start) {}

  int start;
  int count;
};

}  // namespace

RelativeHeads::RelativeHeads(const Matrix& projected, std::vector<int> of_distances, Dtype operands)
    : rows(std::move(of_distances)) {
  const int width = projected.columns() / 3;
  Matrix words;
  as_words(projected.read_from(0), projected.rows(), width, operands, words);
  transpose(words, queries);
  as_words(projected.read_from(0, width), projected.rows(), width, operands, words);
  transpose(words, keys);
}

/// Works on one head of one span at a time.
class alignas(cache_line) FullAttention::Head {
 public:
  explicit Head(Dtype operands) : dtype_(operands) {}

  /// `area` is the head's place among the queries, and in the output.
  void attend(const Layer& layer, Matrix& projected, const Area& area, Activations& output) {
    layer_ = layer;
    area_ = area;
    read_head(projected);
    for (int first = 0; first < area.rows; first += queries_at_once) {
      const int count = std::min(queries_at_once, area.rows - first);
      const ConstRows queries = queries_.read_from(first);
      const Columns seen(first_seen(first), last_seen(first + count - 1));
      scores_.resize(count, seen.count);
      put_product(queries, keys_.read_from(0, seen.start),
                  {count, queries_.columns(), seen.count, dtype_}, scores_.from(0));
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
    for (int row = 0; row < area_.rows; ++row) {
      float* query = projected.row(area_.row + row) + area_.column;
      scale_row({query, query + size}, layer_.form.scale, query);
    }
    as_words(projected.read_from(area_.row, area_.column), area_.rows, size, dtype_, queries_);
    as_words(projected.read_from(area_.row, width + area_.column), area_.rows, size, dtype_,
             key_rows_);
    transpose(key_rows_, keys_);
    read_values(projected.read_from(area_.row, 2 * width + area_.column));
    if (layer_.relative == nullptr) return;
    meet_distances(key_rows_.read_from(0), area_.rows, layer_.relative->queries, 1 - area_.rows,
                   area_.rows - 1, of_keys_);
  }

  void read_values(ConstRows values) {
    values_.resize(words_of(area_.rows, dtype_), round_up(area_.columns, column_step));
    if (dtype_ == Dtype::bf16) return pair_rows(values, area_.rows, area_.columns, values_.from(0));
    std::fill(values_.row(0), values_.row(area_.rows), 0.0F);
    copy_rows(values, values_.from(0), area_.rows, area_.columns);
  }

  /// Fills the columns of `out` that the distances from `least` to `most` have.
  void meet_distances(ConstRows vectors, int count, const Matrix& table, int least, int most,
                      Matrix& out) const {
    const Columns used(layer_.relative->column_of(least), layer_.relative->column_of(most));
    out.resize(count, table.columns());
    put_product(vectors, table.read_from(words_of(area_.column, dtype_), used.start),
                {count, queries_.columns(), used.count, dtype_}, out.from(0, used.start));
  }

  void add_relative(ConstRows queries, int first, Columns seen) {
    const RelativeHeads& relative = *layer_.relative;
    const int count = scores_.rows();
    meet_distances(queries, count, relative.keys, first + 1 - area_.rows, first + count - 1,
                   of_queries_);
    const int end = std::min(seen.start + seen.count, area_.rows);
    for (int query = 0; query < count; ++query) {
      float* scores = scores_.row(query) - seen.start;
      const float* of_query = of_queries_.row(query);
      for (int key = seen.start; key < end; ++key) {
        const int column = relative.column_of(first + query - key);
        scores[key] += of_query[column] + layer_.form.scale * of_keys_.row(key)[column];
      }
    }
  }

  void mix(int first, Columns seen) {
    const int count = scores_.rows();
    std::array<float, queries_at_once> totals{};
    for (int query = 0; query < count; ++query) {
      float* scores = scores_.row(query);
      const int last = last_seen(first + query) - seen.start;
      totals[query] = softmax_weights(scores, first_seen(first + query) - seen.start, last, dtype_);
      std::fill(scores + words_of(last + 1, dtype_), scores + words_of(seen.count, dtype_), 0.0F);
    }
    sums_.resize(count, values_.columns());
    const int depth = words_of(std::min(seen.count, area_.rows - seen.start), dtype_);
    put_product(scores_.read_from(0), values_.read_from(words_of(seen.start, dtype_)),
                {count, depth, sums_.columns(), dtype_}, sums_.from(0));
    for (int query = 0; query < count; ++query) {
      float* sums = sums_.row(query);
      scale_row({sums, sums + area_.columns}, 1 / totals[query], sums);
    }
  }

  Dtype dtype_;
  Layer layer_{};
  Area area_{};
  // The operands, in words.
  Matrix queries_;
  Matrix key_rows_;
  /// A column for each key.
  Matrix keys_;
  Matrix values_;

  Matrix scores_;
  Matrix sums_;
  /// The products of some queries, and of all keys, with the distances.
  Matrix of_queries_;
  Matrix of_keys_;
};

FullAttention::FullAttention(const ModelShape& shape, Dtype operands, ComputePool& pool)
    : shape_(shape), pool_(pool) {
  for (int worker = 0; worker < pool.threads(); ++worker) heads_.emplace_back(operands);
}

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
    const int span = task / shape_.query_heads;
    const Area area{.row = starts_[span],
                    .column = task % shape_.query_heads * shape_.head_size,
                    .rows = starts_[span + 1] - starts_[span],
                    .columns = shape_.head_size};
    heads_[worker].attend(layer, projected, area, output);
  });
}

}  // namespace rollmark::cpu
