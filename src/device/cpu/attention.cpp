#include "device/cpu/attention.h"

#include <algorithm>
#include <limits>

#include "device/cpu/attention_kernels.h"
#include "device/cpu/nonlinearities.h"
#include "device/cpu/page_runs.h"
#include "device/cpu/tile_grid.h"
#include "device/cpu/vector_ops.h"
#include "device/dtype.h"

namespace rollmark::cpu {
namespace {

constexpr int most_block_rows = 16;
/// Bounds a worker's table of scores at long contexts.
constexpr int most_block_scores = 1 << 19;

/// A few rows, and one key-value head of one layer.
struct Task : AttentionLayer {
  std::span<const BatchRow> rows;
  int first_row;
  int head;
};

}  // namespace

/// Works on one task at a time. Its tables have a row for each query: `group_` for a batch row.
class alignas(cache_line) Attention::Block {
 public:
  Block(const KvStore& cache, int group) : cache_(cache), shape_(cache.shape()), group_(group) {}

  void attend(const Task& task, const Matrix& queries, Activations& output) {
    list_pages(task);
    gather_queries(task, queries);
    score();
    weigh(task);
    mix();
    write_output(task, queries, output);
  }

 private:
  /// In the order in which they are read, so that the kernels can fetch ahead across runs.
  void list_pages(const Task& task) {
    list_runs(task.rows, task.form.window, runs_);
    pages_.clear();
    origin_ = std::numeric_limits<int>::max();
    int end = 0;
    for (const PageRun& run : runs_) {
      for (const PageId page : task.rows[run.first_row].pages.subspan(run.first_page, run.pages)) {
        pages_.push_back(cache_.keys(page, task.layer, task.head));
      }
      origin_ = std::min(origin_, run.first_page * page_tokens);
      end = std::max(end, (run.first_page + run.pages) * page_tokens);
    }
    first_values_ = pages_.size();
    for (std::size_t i = 0; i < first_values_; ++i)
      pages_.push_back(pages_[i] + shape_.key_bytes());
    pages_.resize(pages_.size() + pages_ahead, pages_.back());
    for (int i = 0; i < pages_ahead; ++i) prefetch(pages_[i], shape_.key_bytes());
    scores_.resize(static_cast<int>(task.rows.size()) * group_, end - origin_);
  }

  void gather_queries(const Task& task, const Matrix& queries) {
    const int size = shape_.head_size;
    sums_.resize(scores_.rows(), shape_.value_stride());
    for (int query = 0; query < sums_.rows(); ++query) {
      const float* from = queries.row(task.first_row + query / group_) + column_of(task, query);
      scale_row({from, static_cast<std::size_t>(size)}, task.form.scale, sums_.row(query));
    }
    queries_.reserve(sums_.rows() * query_stride());
    narrow_rows({sums_.row(0), sums_.stride()}, sums_.rows(), size, shape_.operand_dtype(),
                queries_.data(), query_stride());
  }

  int column_of(const Task& task, int query) const {
    return (task.head * group_ + query % group_) * shape_.head_size;
  }

  std::size_t query_stride() const {
    return row_stride(shape_.head_size * size_of(shape_.operand_dtype()));
  }

  int offset_of(const PageRun& run) const { return run.first_page * page_tokens - origin_; }

  void score() {
    HeadPages keys = pages_;
    for (const PageRun& run : runs_) {
      const int query = run.first_row * group_;
      score_pages(shape_, keys.first(run.pages),
                  {queries_.data() + query * query_stride(), query_stride(), run.rows * group_},
                  {scores_.row(query) + offset_of(run), scores_.stride()});
      keys = keys.subspan(run.pages);
    }
  }

  void weigh(const Task& task) {
    totals_.resize(scores_.rows());
    const Dtype dtype = shape_.operand_dtype();
    for (int query = 0; query < scores_.rows(); ++query) {
      const BatchRow& row = task.rows[query / group_];
      const int first = first_seen(row, task.form.window) - origin_;
      const int last = row.position - origin_;
      float* scores = scores_.row(query);
      if (task.form.cap != 0) soft_cap({scores + first, scores + last + 1}, task.form.cap);
      totals_[query] = softmax_weights(scores, first, last, dtype);
    }
  }

  void mix() {
    std::fill(sums_.row(0), sums_.row(sums_.rows()), 0.0F);
    HeadPages values = std::span(pages_).subspan(first_values_);
    for (const PageRun& run : runs_) {
      const int query = run.first_row * group_;
      const auto* weights = reinterpret_cast<const std::byte*>(scores_.row(query));
      mix_pages(shape_, values.first(run.pages),
                {weights + offset_of(run) * size_of(shape_.operand_dtype()),
                 scores_.stride() * sizeof(float), run.rows * group_},
                {sums_.row(query), sums_.stride()});
      values = values.subspan(run.pages);
    }
  }

  void write_output(const Task& task, const Matrix& queries, Activations& output) {
    const int size = shape_.head_size;
    for (int query = 0; query < sums_.rows(); ++query) {
      float* sums = sums_.row(query);
      scale_row({sums, static_cast<std::size_t>(size)}, 1.0F / totals_[query], sums);
      if (!task.first_gate) continue;
      const float* gates = queries.row(task.first_row + query / group_) + *task.first_gate;
      times_sigmoid({sums, sums + size}, gates + column_of(task, query));
    }
    for (int query = 0; query < group_; ++query) {
      output.put({sums_.row(query), sums_.stride() * group_},
                 {task.first_row, column_of(task, query), sums_.rows() / group_, size});
    }
  }

  const KvStore& cache_;
  KvShape shape_;
  int group_;
  std::vector<PageRun> runs_;
  /// The keys of each run's pages, and then their values.
  std::vector<const std::byte*> pages_;
  std::size_t first_values_ = 0;
  /// The position of the first column of `scores_`.
  int origin_ = 0;
  Memory queries_;
  Matrix scores_;
  std::vector<float> totals_;
  Matrix sums_;
};

Attention::Attention(ComputePool& pool, const KvStore& cache, int query_heads)
    : pool_(pool), cache_(cache), query_heads_(query_heads) {
  for (int worker = 0; worker < pool.threads(); ++worker) {
    blocks_.emplace_back(cache, query_heads / cache.shape().heads);
  }
}

Attention::~Attention() = default;

void Attention::apply(std::span<const BatchRow> rows, const AttentionLayer& layer,
                      const Matrix& queries, Activations& output) {
  const KvShape& shape = cache_.shape();
  const int row_count = static_cast<int>(rows.size());
  const int group = query_heads_ / shape.heads;
  const int longest = std::ranges::max(rows, {}, &BatchRow::position).position + 1;
  const int for_balance = row_count * shape.heads / (2 * pool_.threads());
  const int for_memory = most_block_scores / group / longest;
  const int rows_per_block = std::clamp(std::min(for_balance, for_memory), 1, most_block_rows);

  output.resize(row_count, query_heads_ * shape.head_size);
  TileGrid(pool_, row_count, rows_per_block).run(shape.heads, [&](const Tile& tile, int worker) {
    const Task task{layer, rows.subspan(tile.first_row, tile.rows), tile.first_row, tile.column};
    blocks_[worker].attend(task, queries, output);
  });
}

}  // namespace rollmark::cpu
