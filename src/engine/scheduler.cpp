#include "engine/scheduler.h"

#include <algorithm>
#include <unordered_map>

namespace rollmark {
namespace {

bool has_caught_up(const Job& job) { return job.path.length == std::ssize(job.tokens); }

int pages_missing(const Job& job) {
  return divide_up(static_cast<int>(job.tokens.size()), page_tokens) -
         static_cast<int>(job.path.pages.size());
}

std::span<const int> open_reads(const Job& job) {
  return std::span(job.reads).subspan(job.reads_done);
}

/// Names the slot of one of the path's tokens.
std::int64_t slot_at(const Path& path, int position) {
  return std::int64_t{path.pages[position / page_tokens]} * page_tokens + position % page_tokens;
}

class Planner {
 public:
  Planner(std::span<Job* const> jobs, PrefixTree& tree, int batch_tokens)
      : jobs_(jobs), tree_(tree), batch_tokens_(batch_tokens) {}

  Plan plan() && {
    for (int index = 0; index < std::ssize(jobs_); ++index) {
      Job& job = *jobs_[index];
      const bool was_waiting = job.path.pages.empty();
      follow_cached_tokens(job);
      if (was_waiting && !admits(job, index)) {
        tree_.release(job.path, /*keep=*/false);
        break;
      }
      add_rows(job, index);
      if (job.path.pages.empty()) break;
      add_readings(job, index);
      promised_pages_ += pages_missing(job);
    }
    std::ranges::sort(plan_.logit_readings, {}, &Reading::output);
    plan_.batch.page_count = tree_.page_count();
    plan_.batch.page_limit = tree_.capacity();
    return std::move(plan_);
  }

 private:
  int room() const { return batch_tokens_ - rows_; }
  bool is_full() const { return room() <= 0; }

  /// The reads of cached tokens that this batch does not run yet. Outputs are not cached.
  int reruns_needed(const Job& job) const {
    int count = 0;
    for (const int position : open_reads(job)) {
      if (position >= job.path.length || count > batch_tokens_) break;
      count += row_at_.contains(slot_at(job.path, position)) ? 0 : 1;
    }
    return count;
  }

  void follow_cached_tokens(Job& job) {
    while (!has_caught_up(job) && tree_.follow(job.path, job.tokens[job.path.length])) {
    }
  }

  /// A job starts only if its tokens fit with a page to spare for each job that is running.
  /// Otherwise it would soon lose its pages, and its work with them.
  bool admits(const Job& job, int running) const {
    if (running == 0) return true;
    const bool needs_no_row = has_caught_up(job) && reruns_needed(job) == 0;
    if (is_full() && !needs_no_row) return false;
    return tree_.available() > promised_pages_ + pages_missing(job) + running;
  }

  void add_rows(Job& job, int index) {
    const std::size_t first_span = plan_.batch.spans.size();
    // Reads come in order, so those that are due go before new tokens.
    const int reruns = reruns_needed(job);
    while (!has_caught_up(job) && room() > reruns) {
      const auto growth = tree_.extend(job.path, job.tokens[job.path.length], plan_.batch.copies);
      if (growth == PrefixTree::Growth::added) {
        add_row(job, job.path.length - 1, /*store=*/true);
      } else if (growth == PrefixTree::Growth::wait || !take_pages_from_youngest(index)) {
        break;
      }
    }
    // The list of pages may have moved as it grew.
    for (Span& span : std::span(plan_.batch.spans).subspan(first_span)) span.pages = job.path.pages;
  }

  void add_row(Job& job, int position, bool store) {
    row_at_[slot_at(job.path, position)] = rows_++;
    const Token* token = &job.tokens[position];
    std::vector<Span>& spans = plan_.batch.spans;
    Span* last = spans.empty() ? nullptr : &spans.back();
    if (last != nullptr && last->store == store && position > 0 &&
        &last->tokens.back() == token - 1) {
      last->tokens = {last->tokens.data(), last->tokens.size() + 1};
    } else {
      spans.push_back({{token, 1}, position, job.path.pages, store});
    }
    ++job.computed_tokens;
  }

  /// Jobs that hold pages come first, so the search ends at the first that holds none.
  bool take_pages_from_youngest(int index) {
    int youngest = index;
    while (youngest + 1 < std::ssize(jobs_) && !jobs_[youngest + 1]->path.pages.empty()) ++youngest;
    if (youngest == index) return false;
    tree_.release(jobs_[youngest]->path, /*keep=*/false);
    return true;
  }

  void add_readings(Job& job, int index) {
    for (const int position : open_reads(job)) {
      if (position >= job.path.length) return;
      const std::int64_t slot = slot_at(job.path, position);
      if (!row_at_.contains(slot)) {
        if (is_full()) return;
        add_row(job, position, /*store=*/false);
      }
      const int row = row_at_.at(slot);
      if (job.needs_logits) {
        plan_.logit_readings.push_back({index, job.reads_done++, output_of(row)});
      } else {
        plan_.state_readings.push_back({index, job.reads_done++, row});
      }
    }
  }

  int output_of(int row) {
    std::vector<int>& outputs = plan_.batch.outputs;
    const auto [entry, is_new] = output_of_.try_emplace(row, static_cast<int>(outputs.size()));
    if (is_new) outputs.push_back(row);
    return entry->second;
  }

  std::span<Job* const> jobs_;
  PrefixTree& tree_;
  int batch_tokens_;
  Plan plan_;
  int rows_ = 0;
  /// Pages that the jobs planned so far have yet to take for tokens that they already have.
  int promised_pages_ = 0;
  std::unordered_map<std::int64_t, int> row_at_;
  std::unordered_map<int, int> output_of_;
};

}  // namespace

Plan plan_batch(std::span<Job* const> jobs, PrefixTree& tree, int batch_tokens) {
  return Planner(jobs, tree, batch_tokens).plan();
}

}  // namespace rollmark
