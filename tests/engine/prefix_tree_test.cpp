// The tree and the scheduler, against a device that only remembers what each slot was made from.
#include "engine/prefix_tree.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <list>
#include <set>

#include "engine/scheduler.h"

namespace rollmark {
namespace {

using Tokens = std::vector<Token>;

class World {
 public:
  World(int pages, int batch_tokens) : tree(pages), batch_tokens_(batch_tokens), slots_(pages) {}

  /// Runs one batch, and returns the jobs that got their output.
  std::vector<Job*> step() {
    std::vector<Job*> queue;
    for (Job& job : jobs) {
      if (job.reads.empty() || job.reads.back() + 1 < std::ssize(job.tokens)) {
        job.reads = {static_cast<int>(job.tokens.size()) - 1};
        job.reads_done = 0;
      }
      queue.push_back(&job);
    }
    StateCache no_states;
    const Plan plan = plan_batch(queue, tree, no_states, batch_tokens_);
    const std::vector<BatchRow> rows = plan.batch.rows();
    RC_ASSERT(!rows.empty());
    RC_ASSERT(std::ssize(rows) <= batch_tokens_);
    computed += std::ssize(rows);
    run(plan.batch);
    tree.commit();

    std::vector<Job*> served;
    const auto check_read = [&](const Reading& reading, const BatchRow& row) {
      Job* job = queue[reading.job];
      const auto end = job->tokens.begin() + job->reads[reading.read] + 1;
      RC_ASSERT(slot(row.pages, row.position) == Tokens(job->tokens.begin(), end));
      ++reads_served;
      if (reading.read + 1 == std::ssize(job->reads)) served.push_back(job);
    };
    for (const Reading& reading : plan.logit_readings) {
      check_read(reading, rows[plan.batch.outputs[reading.output]]);
    }
    for (const Reading& reading : plan.state_readings) check_read(reading, rows[reading.output]);
    return served;
  }

  void remove(const Job* job, bool keep) {
    const auto found = std::ranges::find_if(jobs, [&](const Job& other) { return &other == job; });
    if (takes_leases) leases.push_back(tree.lease(found->path));
    tree.release(found->path, keep);
    jobs.erase(found);
  }

  /// Each job's pages hold its own tokens, and all other pages can be taken.
  void check() {
    std::set<PageId> held;
    for (const Job& job : jobs) {
      held.insert(job.path.pages.begin(), job.path.pages.end());
      for (int position = 0; position < job.path.length; ++position) {
        const Tokens prefix(job.tokens.begin(), job.tokens.begin() + position + 1);
        RC_ASSERT(slot(job.path.pages, position) == prefix);
      }
    }
    RC_ASSERT(tree.available() + std::ssize(held) == tree.capacity());
  }

  void finish_all(bool keep) {
    while (!jobs.empty()) {
      for (const Job* job : step()) remove(job, keep);
      check();
    }
  }

  PrefixTree tree;
  std::list<Job> jobs;
  bool takes_leases = false;
  std::vector<Lease> leases;
  std::int64_t computed = 0;
  std::size_t reads_served = 0;

 private:
  Tokens& slot(std::span<const PageId> pages, int position) {
    return slots_.at(pages[position / page_tokens])[position % page_tokens];
  }

  void run(const Batch& batch) {
    for (const PageCopy& copy : batch.copies) slots_.at(copy.to) = slots_.at(copy.from);
    std::set<const Tokens*> written;
    for (const BatchRow& row : batch.rows()) {
      if (!row.store) continue;
      Tokens prefix = row.position == 0 ? Tokens() : slot(row.pages, row.position - 1);
      prefix.push_back(row.token);
      slot(row.pages, row.position) = prefix;
      RC_ASSERT(written.insert(&slot(row.pages, row.position)).second);
    }
  }

  int batch_tokens_;
  std::vector<std::array<Tokens, page_tokens>> slots_;
};

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

/// A start of `base`, then new tokens. Two token values make shared prefixes common.
Tokens fork_of(Tokens base, int most) {
  base.resize(between(0, static_cast<int>(base.size())));
  const int size = between(std::max(static_cast<int>(base.size()), 1), most);
  while (std::ssize(base) < size) base.push_back(between(0, 1));
  return base;
}

RC_GTEST_PROP(PrefixTree, ForkExtendCancelAndEvictLeakNoPageAndMixUpNoToken, ()) {
  const int pages = between(1, 12);
  const int most = std::min(pages * page_tokens, 70);
  World world(pages, between(1, 80));
  std::vector<Tokens> history{{}};
  for (int round = 0; round < 80; ++round) {
    world.takes_leases = between(0, 1) == 1;
    if (!world.leases.empty() && between(0, 3) == 0) {
      const auto lease =
          world.leases.begin() + between(0, static_cast<int>(world.leases.size()) - 1);
      world.tree.end(*lease);
      world.leases.erase(lease);
    }
    const int action = between(0, 9);
    if (action < 2 || world.jobs.empty()) {
      const Tokens tokens = fork_of(*rc::gen::elementOf(history), most);
      world.jobs.insert(world.jobs.end(), between(1, 3), {.tokens = tokens});
    } else if (action == 2) {
      const int victim = between(0, static_cast<int>(world.jobs.size()) - 1);
      world.remove(&*std::next(world.jobs.begin(), victim), between(0, 1) == 1);
    } else {
      for (Job* job : world.step()) {
        history.push_back(job->tokens);
        job->tokens.push_back(between(0, 1));
        if (std::ssize(job->tokens) > most || between(0, 19) == 0)
          world.remove(job, between(0, 1) == 1);
      }
    }
    world.check();
  }
  world.finish_all(/*keep=*/true);
  RC_ASSERT(world.tree.available() == pages);
}

RC_GTEST_PROP(PrefixTree, EachReadIsServedOnceWhateverIsSharedOrEvicted, ()) {
  const int pages = between(1, 12);
  World world(pages, between(1, 80));
  std::vector<Tokens> history{{}};
  std::size_t reads = 0;
  for (int round = 0; round < 12; ++round) {
    history.push_back(fork_of(*rc::gen::elementOf(history), std::min(pages * page_tokens, 70)));
    Job job{.tokens = history.back(), .needs_logits = between(0, 1) == 1};
    const int last = static_cast<int>(job.tokens.size()) - 1;
    for (int position = 0; position <= last; ++position) {
      if (position == last || between(0, 5) == 0) job.reads.push_back(position);
    }
    reads += job.reads.size();
    world.jobs.push_back(job);
    if (between(0, 1) == 1) continue;
    for (const Job* done : world.step()) world.remove(done, between(0, 1) == 1);
  }
  world.finish_all(/*keep=*/false);
  RC_ASSERT(world.reads_served == reads);
  RC_ASSERT(world.tree.available() == pages);
}

RC_GTEST_PROP(PrefixTree, WithRoomEachDistinctTokenIsComputedOnce, ()) {
  World world(200, between(1, 80));
  std::vector<Tokens> prompts{{}};
  std::set<Tokens> prefixes;
  for (Token last = 2; last < 10; ++last) {
    prompts.push_back(fork_of(*rc::gen::elementOf(prompts), 60));
    Tokens tokens = prompts.back();
    tokens.push_back(last);
    world.jobs.insert(world.jobs.end(), 4, {.tokens = tokens});
    for (; !tokens.empty(); tokens.pop_back()) prefixes.insert(tokens);
  }
  world.finish_all(/*keep=*/true);
  RC_ASSERT(world.computed == std::ssize(prefixes));
}

RC_GTEST_PROP(PrefixTree, PagesThatAreNotKeptAreReusedBeforeNewOnes, ()) {
  World world(1000, 64);
  for (Token first = 0; first < 20; ++first) {
    world.jobs.push_back({.tokens = Tokens(between(1, 3 * page_tokens), first)});
    world.finish_all(/*keep=*/false);
  }
  RC_ASSERT(world.tree.page_count() <= 3);
}

RC_GTEST_PROP(PrefixTree, AHistoryStaysUntilItsLastLeaseEnds, ()) {
  World world(1000, 64);
  const auto cost = [&](Token token, bool takes_lease) {
    world.takes_leases = takes_lease;
    world.jobs.push_back({.tokens = Tokens(std::size_t{3} * page_tokens, token)});
    world.finish_all(/*keep=*/false);
    return std::exchange(world.computed, 0);
  };
  cost(0, true);
  cost(0, true);
  world.tree.end(world.leases[0]);
  const int others = between(1, 5);
  for (Token other = 1; other <= others; ++other) cost(other, false);
  RC_ASSERT(cost(0, false) == 1);
  world.tree.end(world.leases[1]);
  world.jobs.push_back({.tokens = Tokens(std::size_t{6} * page_tokens, 9)});
  world.finish_all(/*keep=*/false);
  RC_ASSERT(world.tree.page_count() == 6);
}

}  // namespace
}  // namespace rollmark
