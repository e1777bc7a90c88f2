#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rollmark/runner.h"
#include "strategy/rollout.h"

namespace rollmark {

struct StepRules {
  std::string separator;
  /// A step that reaches no separator ends here.
  int most_tokens;
};

/// A response so far.
struct Prefix {
  Sequence sequence;
  /// The bytes of its decoded text that its steps account for.
  std::size_t text_size = 0;
};

/// The ids that follow a prefix, up to a step's boundary. It holds no prefix, so that the steps of
/// a response take no more memory than the response.
struct Extension {
  Segment segment{.origin = Origin::sampled, .ids = {}};
  /// Without the separator. Empty only if the response ended before it wrote anything more.
  std::string text{};
  /// Set if the response ended.
  std::optional<FinishReason> finish{};
  /// The `text_size` of the prefix that ends with it.
  std::size_t text_size = 0;
};

void append_to(Segment& segment, const Segment& more);

/// Writes one problem's responses step by step, and counts what that costs.
class Stepper {
 public:
  Stepper(Policy policy, StepRules rules);

  struct Request {
    Prefix prefix;
    std::uint64_t seed;
  };
  /// One step after each prefix. White space alone is no step: it joins the text after it.
  std::vector<Extension> extend(std::vector<Request> requests);

  /// The steps of a response that was sampled whole, by the same rules.
  std::vector<Extension> cut(const Trajectory& whole) const;

  /// Queues requests whose prefixes stay cached while this object lives, and waits for them all.
  std::vector<Generation> generate(std::vector<GenerateRequest> requests);
  /// Whole responses, the same as plain sampling gives. Throws if any fails.
  std::vector<Trajectory> sample_whole(const Problem& problem, int count);
  const Cost& cost() const { return cost_; }

  /// Cuts what was sampled after the start of a response at a stop text that began in that start,
  /// which the engine cannot have seen.
  Segment up_to_stop(std::vector<Token> start, const Segment& sampled) const;

  /// Without special tokens, or the token that ends it.
  std::string text_of(std::span<const Token> response) const;
  GenerateRequest request_after(const Sequence& sequence, std::uint64_t seed) const;

 private:
  /// Adds ids to a prefix and its last step. False if that has yet to reach a boundary.
  bool add(const Segment& more, Prefix& prefix, Extension& extension) const;
  std::optional<FinishReason> finish_of(const Sequence& sequence,
                                        std::span<const Token> response) const;
  std::span<const Token> whole_characters(std::span<const Token> ids) const;
  bool ends_on_stop(std::span<const Token> ids) const;
  bool ends_on_text(std::span<const Token> ids, std::string_view text) const;

  /// With this object's lease.
  Policy policy_;
  StepRules rules_;
  Cost cost_;
  std::stop_source lease_;
};

}  // namespace rollmark
