#pragma once

#include "rollmark/engine.h"
#include "rollout/policy.h"
#include "text/chat_format.h"
#include "text/tool_format.h"

namespace rollmark {

/// A policy on an Engine, embedded or on a server. It keeps exact ids, so a strategy may also
/// continue it from the middle of a turn.
class TokenPolicy final : public Policy {
 public:
  struct Setup {
    Engine& engine;
    const ChatFormat& chat;
    SamplingOptions sampling{};
    /// The problem's random stream.
    std::uint64_t seed = 0;
    int max_context = engine.info().max_context;
    std::stop_token stop{};
    /// Names the problem: see `GenerateRequest::group`.
    std::uint64_t group = 0;
    /// The engine's, and those of this run's chat template.
    std::vector<Token> end_tokens = engine.info().end_tokens;
    /// Null in a run whose rollouts have one turn.
    const ToolFormat* tool_format = nullptr;
    /// Each response starts with these.
    std::vector<Token> prefill{};
    /// See `GenerateRequest::on_token`.
    std::function<void(Token)> on_token{};
  };

  explicit TokenPolicy(Setup setup) : setup_(std::move(setup)) {}

  Trajectory start(const Problem& problem) const override;
  std::vector<std::future<Turn>> next_turns(std::span<const TurnRequest> requests) const override;
  void read_replies(Trajectory& trajectory) const override;
  bool has_room(const Trajectory& trajectory) const override;

  const Setup& setup() const { return setup_; }

  /// The ids that may still be added, within both the response's limit and the context.
  int room_left(const Sequence& sequence) const;

  /// Without special tokens, or the token that ends the turn.
  std::string text_of(std::span<const Token> turn) const;

  /// Asks for all the room that is left.
  GenerateRequest request_after(const Sequence& sequence, std::uint64_t seed) const;

  /// Adds a whole turn to a rollout.
  Turn add_turn(Generation generation, Trajectory& trajectory) const;

 private:
  /// For the turn that the sequence ends with.
  std::vector<ToolCall> add_message(FinishReason finish, Trajectory& trajectory) const;

  Setup setup_;
};

}  // namespace rollmark
