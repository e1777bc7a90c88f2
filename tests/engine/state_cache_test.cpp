// The scheduler with recurrent states, against a device whose states and slots are lists of tokens.
#include "engine/state_cache.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <list>
#include <map>

#include "engine/scheduler.h"

namespace rollmark {
namespace {

using Seen = std::vector<Token>;

class RecurrentDevice {
 public:
  /// What each row's state has seen.
  std::vector<Seen> run(const Batch& batch) {
    for (const auto [from, to] : batch.copies) pages_[to] = pages_[from];
    const std::vector<BatchRow> rows = batch.rows();
    std::vector<Seen> outputs(rows.size());
    for (const StateRun& run : batch.state_runs) {
      RC_ASSERT(run.to < batch.state_limit);
      Seen state = run.from == empty_state ? Seen() : states_.at(run.from);
      RC_ASSERT(std::ssize(state) == run.position);
      for (int row = run.first_row; row < run.first_row + run.rows; ++row) {
        state.push_back(rows[row].token);
        outputs[row] = state;
        if (rows[row].store) slot(rows[row], rows[row].position) = rows[row].token;
      }
      states_[run.to] = state;
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      Seen attended;
      for (int at = 0; at <= rows[row].position; ++at) attended.push_back(slot(rows[row], at));
      RC_ASSERT(attended == outputs[row]);
    }
    return outputs;
  }

 private:
  Token& slot(const BatchRow& row, int position) {
    return pages_[row.pages[position / page_tokens]][position % page_tokens];
  }

  std::map<StateId, Seen> states_;
  std::map<PageId, std::array<Token, page_tokens>> pages_;
};

/// It starts with part of an earlier job's tokens, and reads at some of its own.
Job job_after(const std::vector<Seen>& earlier) {
  Job job{.tokens = *rc::gen::elementOf(earlier), .needs_logits = false};
  if (*rc::gen::arbitrary<bool>())
    job.tokens.resize(*rc::gen::inRange<std::size_t>(0, job.tokens.size() + 1));
  for (int more = *rc::gen::inRange(job.tokens.empty() ? 1 : 0, 20);
       more > 0 && job.tokens.size() < 64; --more)
    job.tokens.push_back(*rc::gen::element(0, 1));
  const int last = static_cast<int>(job.tokens.size()) - 1;
  const int step = *rc::gen::element(1, 5, 100);
  for (int position = last % step; position <= last; position += step)
    job.reads.push_back(position);
  return job;
}

RC_GTEST_PROP(StateCache, EachReadSeesItsOwnTokensWhateverIsSharedOrEvicted, ()) {
  PrefixTree tree(*rc::gen::element(4, 7, 100));
  StateCache states(*rc::gen::element(1, 2, 5, 100));
  const int batch_tokens = *rc::gen::element(1, 7, 23, 36, 500);
  RecurrentDevice device;
  std::vector<Seen> texts{{}};
  std::list<Job> jobs;
  for (int round = 0; round < 12 || !jobs.empty(); ++round) {
    for (int more = round < 12 ? *rc::gen::element(1, 1, 4) : 0; more > 0; --more)
      texts.push_back(jobs.emplace_back(job_after(texts)).tokens);
    std::vector<Job*> queue;
    for (Job& job : jobs) queue.push_back(&job);
    const Plan plan = plan_batch(queue, tree, states, batch_tokens);
    RC_ASSERT(plan.batch.row_count() > 0);
    RC_ASSERT(plan.batch.row_count() <= batch_tokens);
    const std::vector<Seen> outputs = device.run(plan.batch);
    tree.commit();
    for (const Reading& reading : plan.state_readings) {
      const Job& job = *queue[reading.job];
      RC_ASSERT(outputs[reading.output] ==
                Seen(job.tokens.begin(), job.tokens.begin() + job.reads[reading.read] + 1));
    }
    jobs.remove_if([&](Job& job) {
      if (job.reads_done < std::ssize(job.reads)) return false;
      tree.release(job.path, /*keep=*/round % 2 == 0);
      states.release(job.recurrent);
      return true;
    });
  }
}

}  // namespace
}  // namespace rollmark
