#pragma once

#include "rollout/policy.h"
#include "rollout/text_chat.h"

namespace rollmark {

/// A policy behind a chat API. Its rollouts have no token ids, and the API parses their calls.
class ChatPolicy final : public Policy {
 public:
  struct Setup {
    TextChat& chat;
    SamplingOptions sampling;
    /// See `GenerateRequest::group`. It also names the random stream.
    std::uint64_t group;
    std::stop_token stop;
    /// As `ChatRequest::tools`.
    std::string tools;
  };

  explicit ChatPolicy(Setup setup) : setup_(std::move(setup)) {}

  Trajectory start(const Problem& problem) const override;
  std::vector<std::future<Turn>> next_turns(std::span<const TurnRequest> requests) const override;
  void read_replies(Trajectory& /*trajectory*/) const override {}
  bool has_room(const Trajectory& trajectory) const override { return room_left(trajectory) > 0; }

 private:
  int room_left(const Trajectory& trajectory) const;

  Setup setup_;
};

}  // namespace rollmark
