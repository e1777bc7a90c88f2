#include "device/cpu/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "device/cpu/attention_kernels.h"

namespace rollmark::cpu {
namespace {

constexpr int most_block_rows = 16;
/// Bounds a worker's table of scores at long contexts.
constexpr int most_block_scores = 1 << 19;

/// A few rows, and one key-value head of one layer.
struct Task {
  std::span<const BatchRow> rows;
  int layer;
  int head;
  int window;

  int first_seen(const BatchRow& row) const {
    return window == 0 ? 0 : std::max(row.position - window + 1, 0);
  }
};

/// Neighbouring rows that attend to one page.
struct Visit {
  PageId page;
  /// The page's first position.
  int start;
  int first_row;
  int rows;
  /// The most slots that any of the rows sees.
  int slots;
};

}  // namespace

/// Works on one task at a time. Its tables have a row for each query: `group_` for a batch row.
class Attention::Block {
 public:
  Block(const KvStore& cache, int group) : cache_(cache), shape_(cache.shape()), group_(group) {}

  void attend(const Task& task, ConstRows queries, Rows output) {
    list_visits(task);
    gather_queries(task, queries);
    score(task);
    weigh(task);
    mix(task);
    if (task.rows.size() == 1 || sums_are_finite(task)) return write_output(task, output);
    // Rows that share a page give its later slots a weight of 0, which does not hide a NaN there.
    for (std::ptrdiff_t row = 0; row < std::ssize(task.rows); ++row) {
      attend({task.rows.subspan(row, 1), task.layer, task.head, task.window},
             {.data = queries.data + row * queries.stride, .stride = queries.stride},
             {.data = output.data + row * output.stride, .stride = output.stride});
    }
  }

 private:
  int query_count(const Task& task) const { return static_cast<int>(task.rows.size()) * group_; }

  void list_visits(const Task& task) {
    origin_ = std::numeric_limits<int>::max();
    end_ = 0;
    for (const BatchRow& row : task.rows) {
      origin_ = std::min(origin_, task.first_seen(row) / page_tokens * page_tokens);
      end_ = std::max(end_, divide_up(row.position + 1, page_tokens) * page_tokens);
    }
    visits_.clear();
    for (int start = origin_; start < end_; start += page_tokens) {
      for (int index = 0; index < std::ssize(task.rows); ++index) add_visit(task, index, start);
    }
  }

  void add_visit(const Task& task, int index, int start) {
    const BatchRow& row = task.rows[index];
    if (start > row.position || start + page_tokens <= task.first_seen(row)) return;
    const PageId page = row.pages[start / page_tokens];
    const int slots = std::min(row.position - start + 1, page_tokens);
    Visit* last = visits_.empty() ? nullptr : &visits_.back();
    if (last != nullptr && last->page == page && last->first_row + last->rows == index) {
      ++last->rows;
      last->slots = std::max(last->slots, slots);
    } else {
      visits_.push_back(
          {.page = page, .start = start, .first_row = index, .rows = 1, .slots = slots});
    }
  }

  void gather_queries(const Task& task, ConstRows queries) {
    const float scale = 1.0F / std::sqrt(static_cast<float>(shape_.head_size));
    const int width = group_ * shape_.head_size;
    queries_.resize(static_cast<std::size_t>(query_count(task)) * shape_.head_size);
    for (std::ptrdiff_t row = 0; row < std::ssize(task.rows); ++row) {
      const float* from = queries.data + row * queries.stride;
      float* to = queries_.data() + row * width;
      for (int i = 0; i < width; ++i) to[i] = from[i] * scale;
    }
  }

  PageId page_after(const Visit& visit) const {
    return &visit == &visits_.back() ? visit.page : (&visit + 1)->page;
  }

  /// An extra page keeps a power of two from mapping all rows to one cache set.
  std::ptrdiff_t score_stride() const { return end_ - origin_ + page_tokens; }

  float* scores_at(std::ptrdiff_t query, int position) const {
    return reinterpret_cast<float*>(scores_.data()) + query * score_stride() + (position - origin_);
  }

  float* sums_at(std::ptrdiff_t query) const {
    return reinterpret_cast<float*>(sums_.data()) + query * shape_.value_stride();
  }

  void score(const Task& task) {
    scores_.reserve(sizeof(float) * query_count(task) * score_stride());
    for (const Visit& visit : visits_) {
      const std::ptrdiff_t query = std::ptrdiff_t{visit.first_row} * group_;
      const PageData keys{.now = cache_.keys(visit.page, task.layer, task.head),
                          .next = cache_.keys(page_after(visit), task.layer, task.head)};
      score_page(
          shape_, keys, {.data = &queries_[query * shape_.head_size], .stride = shape_.head_size},
          visit.rows * group_, {.data = scores_at(query, visit.start), .stride = score_stride()});
    }
  }

  void weigh(const Task& task) {
    totals_.resize(query_count(task));
    for (int query = 0; query < query_count(task); ++query) {
      const BatchRow& row = task.rows[query / group_];
      totals_[query] = softmax_weights(scores_at(query, origin_), task.first_seen(row) - origin_,
                                       row.position - origin_);
    }
  }

  void mix(const Task& task) {
    sums_.reserve(sizeof(float) * query_count(task) * shape_.value_stride());
    std::fill(sums_at(0), sums_at(query_count(task)), 0.0F);
    for (const Visit& visit : visits_) {
      const std::ptrdiff_t query = std::ptrdiff_t{visit.first_row} * group_;
      const PageData values{.now = cache_.values(visit.page, task.layer, task.head),
                            .next = cache_.values(page_after(visit), task.layer, task.head)};
      mix_page(shape_, values, visit.slots,
               {.data = scores_at(query, visit.start), .stride = score_stride()},
               visit.rows * group_, {.data = sums_at(query), .stride = shape_.value_stride()});
    }
  }

  bool sums_are_finite(const Task& task) const {
    const auto is_finite = [](float sum) {
      return std::abs(sum) <= std::numeric_limits<float>::max();
    };
    const std::span sums(sums_at(0), sums_at(query_count(task)));
    return std::ranges::count_if(sums, is_finite) == std::ssize(sums);
  }

  void write_output(const Task& task, Rows output) const {
    const int size = shape_.head_size;
    for (std::ptrdiff_t query = 0; query < query_count(task); ++query) {
      const float* sums = sums_at(query);
      const float scale = 1.0F / totals_[query];
      float* to = output.data + query / group_ * output.stride + query % group_ * size;
      for (int i = 0; i < size; ++i) to[i] = sums[i] * scale;
    }
  }

  const KvStore& cache_;
  KvShape shape_;
  int group_;
  /// The positions that the score table covers.
  int origin_ = 0;
  int end_ = 0;
  std::vector<Visit> visits_;
  std::vector<float> queries_;
  std::vector<float> totals_;
  Memory scores_;
  Memory sums_;
};

Attention::Attention(ComputePool& pool, const KvStore& cache, int query_heads)
    : pool_(pool), cache_(cache), query_heads_(query_heads) {
  for (int worker = 0; worker < pool.threads(); ++worker) {
    blocks_.emplace_back(cache, query_heads / cache.shape().heads);
  }
}

Attention::~Attention() = default;

void Attention::apply(std::span<const BatchRow> rows, int layer, int window, const Matrix& queries,
                      Matrix& output) {
  const KvShape& shape = cache_.shape();
  const int row_count = static_cast<int>(rows.size());
  const int group = query_heads_ / shape.heads;
  const int longest = std::ranges::max(rows, {}, &BatchRow::position).position + 1;
  const int for_balance = row_count * shape.heads / (4 * pool_.threads());
  const int for_memory = most_block_scores / group / longest;
  const int block_rows = std::clamp(std::min(for_balance, for_memory), 1, most_block_rows);

  output.resize(row_count, query_heads_ * shape.head_size);
  pool_.run(divide_up(row_count, block_rows) * shape.heads, [&](int index, int worker) {
    const int first = index / shape.heads * block_rows;
    const Task task{.rows = rows.subspan(first, std::min(block_rows, row_count - first)),
                    .layer = layer,
                    .head = index % shape.heads,
                    .window = window};
    const int column = task.head * group * shape.head_size;
    blocks_[worker].attend(task, {.data = queries.row(first) + column, .stride = queries.columns()},
                           {.data = output.row(first) + column, .stride = output.columns()});
  });
}

}  // namespace rollmark::cpu
