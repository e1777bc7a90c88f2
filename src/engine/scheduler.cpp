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
  Planner(std::span<Job* const> jobs, PrefixTree& tree, StateCache& states, int batch_tokens)
      : jobs_(jobs), tree_(tree), states_(states), batch_tokens_(batch_tokens) {}

  Plan plan() && {
    for (int index = 0; index < std::ssize(jobs_); ++index) {
      Job& job = *jobs_[index];
      choose_rope(job);
      const bool was_waiting = job.path.pages.empty();
      follow_cached_tokens(job);
      if (was_waiting && !admits(job, index)) {
        release(job);
        break;
      }
      const std::size_t first_span = plan_.batch.spans.size();
      is_recurrent() ? add_runs(job, index) : add_rows(job, index, reruns_needed(job));
      // The list of pages may have moved as it grew.
      for (Span& span : std::span(plan_.batch.spans).subspan(first_span))
        span.pages = job.path.pages;
      if (job.path.pages.empty()) break;
      add_readings(job, index);
      promised_pages_ += pages_missing(job);
    }
    std::ranges::sort(plan_.logit_readings, {}, &Reading::output);
    plan_.batch.page_count = tree_.page_count();
    plan_.batch.page_limit = tree_.capacity();
    plan_.batch.state_count = states_.count();
    plan_.batch.state_limit = states_.capacity();
    return std::move(plan_);
  }

 private:
  int room() const { return batch_tokens_ - rows_; }
  bool is_full() const { return room() <= 0; }

  bool is_recurrent() const { return states_.capacity() > 0; }

  void release(Job& job) {
    tree_.release(job.path, /*keep=*/false);
    states_.release(job.recurrent);
  }

  /// Under LongRoPE, a sequence that outgrows the first context is computed again from its start.
  void choose_rope(Job& job) {
    if (job.path.is_long || std::ssize(job.tokens) <= job.short_context) return;
    release(job);
    job.path.is_long = true;
  }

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
    if (is_recurrent() && running >= states_.capacity()) return false;
    const bool needs_no_row = has_caught_up(job) && reruns_needed(job) == 0;
    if (is_full() && !needs_no_row) return false;
    return tree_.available() > promised_pages_ + pages_missing(job) + running;
  }

  /// Reads come in order, so it leaves room for the `reruns` that are due before new tokens.
  void add_rows(Job& job, int index, int reruns) {
    while (!has_caught_up(job) && room() > reruns) {
      const auto growth = tree_.extend(job.path, job.tokens[job.path.length], plan_.batch.copies);
      if (growth == PrefixTree::Growth::added) {
        add_row(job, job.path.length - 1, /*store=*/true);
      } else if (growth == PrefixTree::Growth::wait || !take_pages_from_youngest(index)) {
        break;
      }
    }
  }

  /// A recurrent model runs every token after the nearest state, also those that have their pages.
  void add_runs(Job& job, int index) {
    const int size = static_cast<int>(job.tokens.size());
    // Shared rows are found by their page, which a fork replaces.
    add_readings(job, index);
    const std::span<const int> reads = open_reads(job);
    const int needed = reads.empty() ? size : std::min(reads.front(), job.path.length);
    states_.catch_up(job.recurrent, std::span(job.tokens).first(needed));
    if (needed == size) return;
    const int start = job.recurrent.length;
    const int fork = job.path.length;
    const int first_row = rows_;
    for (int position = start; position < fork && !is_full(); ++position)
      extend_spans(job, position, /*store=*/false);
    add_rows(job, index, 0);
    const int end = start + rows_ - first_row;
    for (int position = start; position < std::min(fork, end); ++position)
      row_at_[slot_at(job.path, position)] = first_row + position - start;
    advance_state(job, index, {first_row, end - start, fork});
  }

  struct PlannedRows {
    int first_row;
    int count;
    /// Where the job's tokens left the tree.
    int fork;
  };

  void advance_state(Job& job, int index, PlannedRows planned) {
    const int fork = planned.fork;
    const int size = static_cast<int>(job.tokens.size());
    const int start = job.recurrent.length;
    const int end = start + planned.count;
    const auto run_to = [&](int length) {
      if (length == job.recurrent.length) return;
      const int row = planned.first_row + job.recurrent.length - start;
      plan_.batch.state_runs.push_back(
          states_.advance(job.recurrent, std::span(job.tokens).first(length), row));
    };
    // Others are likely to part from the tree where this job has. A prompt's further samples need
    // the output of its last token.
    for (const auto& [length, is_wanted] :
         {std::pair(fork, fork >= start + page_tokens && fork < size),
          {size - 1, has_twin(job, index)}}) {
      if (!is_wanted || length < job.recurrent.length || length > end) continue;
      run_to(length);
      states_.keep(job.recurrent);
    }
    run_to(end);
  }

  /// Whether the next job waits with the same tokens.
  bool has_twin(const Job& job, int index) const {
    return index + 1 < std::ssize(jobs_) && jobs_[index + 1]->path.pages.empty() &&
           jobs_[index + 1]->tokens == job.tokens;
  }

  void add_row(Job& job, int position, bool store) {
    row_at_[slot_at(job.path, position)] = rows_;
    extend_spans(job, position, store);
  }

  void extend_spans(Job& job, int position, bool store) {
    ++rows_;
    const Token* token = &job.tokens[position];
    std::vector<Span>& spans = plan_.batch.spans;
    Span* last = spans.empty() ? nullptr : &spans.back();
    if (last != nullptr && last->store == store && position > 0 &&
        &last->tokens.back() == token - 1) {
      last->tokens = {last->tokens.data(), last->tokens.size() + 1};
    } else {
      spans.push_back({{token, 1}, position, job.path.pages, store, 0, job.path.is_long});
    }
    ++job.computed_tokens;
  }

  bool take_pages_from_youngest(int index) {
    while (youngest_ > index && jobs_[youngest_]->path.pages.empty()) --youngest_;
    if (youngest_ <= index) return false;
    release(*jobs_[youngest_]);
    return true;
  }

  void add_readings(Job& job, int index) {
    for (const int position : open_reads(job)) {
      if (position >= job.path.length) return;
      const std::int64_t slot = slot_at(job.path, position);
      if (!row_at_.contains(slot)) {
        if (is_full() || is_recurrent()) return;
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
  StateCache& states_;
  int batch_tokens_;
  Plan plan_;
  int rows_ = 0;
  /// No job after it holds pages, unless it has been planned.
  int youngest_ = static_cast<int>(jobs_.size()) - 1;
  /// Pages that the jobs planned so far have yet to take for tokens that they already have.
  int promised_pages_ = 0;
  std::unordered_map<std::int64_t, int> row_at_;
  std::unordered_map<int, int> output_of_;
};

}  // namespace

Plan plan_batch(std::span<Job* const> jobs, PrefixTree& tree, StateCache& states,
                int batch_tokens) {
  return Planner(jobs, tree, states, batch_tokens).plan();
}

}  // namespace rollmark
