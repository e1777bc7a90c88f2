// Plans of attention for the real scheduler's batches, read as the kernels read them.
#include "device/torch/attention_plan.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <list>
#include <set>

#include "engine/scheduler.h"

namespace rollmark::libtorch {
namespace {

/// Jobs on a tree, with no model.
class Rollouts {
 public:
  explicit Rollouts(int batch_tokens) : batch_tokens_(batch_tokens) {}

  void add(const std::vector<Token>& prompt, int samples, int length) {
    for (int i = 0; i < samples; ++i) {
      const int size = static_cast<int>(prompt.size());
      jobs_.push_back({{.tokens = prompt, .reads = {size - 1}}, size + length});
    }
  }

  bool are_done() const { return jobs_.empty(); }

  /// `use` gets the next batch. `draw` gives each new token.
  void step(const auto& use, const auto& draw) {
    std::vector<Job*> queue;
    for (Rollout& job : jobs_) queue.push_back(&job);
    StateCache no_states;
    const Plan plan = plan_batch(queue, tree_, no_states, batch_tokens_);
    use(plan.batch);
    tree_.commit();
    for (const Reading& reading : plan.logit_readings) {
      Job& job = *queue[reading.job];
      job.reads = {static_cast<int>(job.tokens.size())};
      job.reads_done = 0;
      job.tokens.push_back(draw());
    }
    std::erase_if(jobs_, [this](Rollout& job) {
      if (std::ssize(job.tokens) < job.end) return false;
      tree_.release(job.path, /*keep=*/false);
      return true;
    });
  }

 private:
  struct Rollout : Job {
    int end;
  };

  int batch_tokens_;
  PrefixTree tree_{1 << 16};
  std::list<Rollout> jobs_;
};

int slot_of(PageId page, int position) { return page * page_tokens + position % page_tokens; }

/// The slots that each vector of the output attends to, after the merge.
std::vector<std::vector<int>> slots_seen(const AttentionPlan& plan, const AttentionLayout& layout) {
  const std::vector<std::int32_t>& words = plan.words;
  std::vector<std::vector<int>> seen(std::size_t{1} * (layout.rows + plan.parts) * layout.group);
  for (const TileKind kind : tile_kinds) {
    for (const Tile& tile : plan.tiles_of(kind)) {
      RC_ASSERT(tile.end_vector - tile.first_vector <= layout.heights[static_cast<int>(kind)]);
      for (int vector = tile.first_vector; vector < tile.end_vector; ++vector) {
        const int entry = tile.entries + vector / layout.group * 3;
        const int position = words.at(entry + 1);
        auto& slots = seen.at(words.at(entry + 2) * layout.group + vector % layout.group);
        RC_ASSERT(slots.empty());
        for (int key = tile.first_key; key < std::min(tile.end_key, position + 1); ++key) {
          if (layout.window == 0 || position - key < layout.window)
            slots.push_back(slot_of(words.at(tile.pages + key / page_tokens), key));
        }
        RC_ASSERT(!slots.empty());
      }
    }
  }
  for (int vector = 0; vector < layout.rows * layout.group; ++vector) {
    const int bound = AttentionPlan::header_words + vector / layout.group;
    for (int part = words[bound]; part < words[bound + 1]; ++part) {
      const auto& slots = seen.at(part * layout.group + vector % layout.group);
      seen[vector].insert(seen[vector].end(), slots.begin(), slots.end());
    }
  }
  return seen;
}

int between(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }

RC_GTEST_PROP(AttentionPlan, EachRowSeesEachOfItsKeysOnceAndInOrder, ()) {
  AttentionLayout layout{.group = *rc::gen::element(1, 2, 7, 20), .heights = {16, 32}};
  layout.window = between(0, 1) * between(1, 600);
  Rollouts rollouts(between(30, 300));
  std::vector<Token> prompt;
  for (int i = between(1, 5); i > 0; --i) {
    prompt.resize(between(0, static_cast<int>(prompt.size())));
    prompt.resize(prompt.size() + *rc::gen::element(1, 15, 70, 300), i);
    rollouts.add(prompt, between(1, 4), between(1, 20));
  }
  const auto check = [&](const Batch& batch) {
    layout.rows = batch.row_count() + between(0, 3);
    const auto seen = slots_seen(plan_attention(batch, layout), layout);
    std::size_t vector = 0;
    for (const BatchRow& row : batch.rows()) {
      std::vector<int> wanted;
      const int first = layout.window > 0 ? std::max(row.position - layout.window + 1, 0) : 0;
      for (int key = first; key <= row.position; ++key)
        wanted.push_back(slot_of(row.pages[key / page_tokens], key));
      for (int head = 0; head < layout.group; ++head) RC_ASSERT(seen[vector++] == wanted);
    }
  };
  while (!rollouts.are_done()) rollouts.step(check, [] { return between(0, 1); });
}

/// Tokens of the cache. A tile loads each of its keys and values once.
struct Reads {
  double loaded = 0;
  double distinct = 0;

  double ratio() const { return loaded / distinct; }
};

Reads reads_of(const Batch& batch) {
  Reads reads;
  // Qwen2.5-1.5B has 12 query heads and 2 heads of keys.
  const AttentionPlan plan = plan_attention(batch, {.group = 6, .rows = batch.row_count()});
  for (const TileKind kind : tile_kinds) {
    for (const Tile& tile : plan.tiles_of(kind)) reads.loaded += tile.end_key - tile.first_key;
  }
  std::vector<int> used(batch.page_count);
  for (const Span& span : batch.spans) {
    const int end = span.position + static_cast<int>(span.tokens.size());
    for (int start = 0; start < end; start += page_tokens) {
      int& slots = used[span.pages[start / page_tokens]];
      slots = std::max(slots, std::min(end - start, page_tokens));
    }
  }
  for (const int slots : used) reads.distinct += slots;
  return reads;
}

struct WorkloadReads {
  Reads whole;
  double worst_decode_pass = 0;
  /// The worst of those that read the late prompt.
  double mixed_pass = 0;
};

/// 32 prompts of 512 tokens, with 8 samples of 1,024. Another prompt may come halfway.
WorkloadReads reads_with(int late_prompt) {
  Rollouts rollouts(4096);
  for (Token prompt = 0; prompt < 32; ++prompt) rollouts.add(std::vector(512, prompt), 8, 1024);
  WorkloadReads found;
  Token next = 100;
  for (int pass = 0; !rollouts.are_done(); ++pass) {
    if (pass == 512 && late_prompt > 0) rollouts.add(std::vector<Token>(late_prompt, 99), 8, 512);
    const auto count = [&](const Batch& batch) {
      const Reads reads = reads_of(batch);
      found.whole = {found.whole.loaded + reads.loaded, found.whole.distinct + reads.distinct};
      const bool decodes = std::ssize(batch.spans) == batch.row_count();
      double& worst = decodes ? found.worst_decode_pass : found.mixed_pass;
      if (decodes || pass >= 512) worst = std::max(worst, reads.ratio());
    };
    rollouts.step(count, [&] { return ++next; });
  }
  std::cout << "With a late prompt of " << late_prompt
            << " tokens, reads over distinct keys: " << found.whole.ratio() << " in all, "
            << found.worst_decode_pass << " in the worst decode pass, " << found.mixed_pass
            << " while it is read\n";
  return found;
}

TEST(AttentionPlan, GroupsReadLittleMoreThanTheirDistinctKeys) {
  for (const int late_prompt : {0, 512, 1024, 8192}) {
    const WorkloadReads reads = reads_with(late_prompt);
    EXPECT_LT(reads.whole.ratio(), 1.15);
    EXPECT_LT(reads.worst_decode_pass, 1.15);
    // Each tile of a prompt reads all the keys before it.
    EXPECT_TRUE(reads.mixed_pass < 1.15 || late_prompt > 512);
  }
}

}  // namespace
}  // namespace rollmark::libtorch
