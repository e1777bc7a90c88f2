#pragma once

#include <list>
#include <span>
#include <unordered_map>
#include <vector>

#include "device/batch.h"

namespace rollmark {

/// One sequence's hold on the recurrent state after its first `length` tokens.
struct StateHold {
  StateId id = empty_state;
  int length = 0;
  /// Of those tokens.
  std::uint64_t hash = 0;
};

/// Knows which tokens each recurrent state has seen. It touches no numbers.
///
/// A state cannot be cut back, so a sequence takes the longest state that its tokens start with,
/// and computes on from there. Sequences share a state until one of them advances. A state that
/// nobody holds stays as a snapshot until its room is needed.
///
/// Each sequence holds one state. So while there are no more of them than `capacity`, each can
/// advance.
class StateCache {
 public:
  explicit StateCache(int capacity = 0) : capacity_(capacity) {}

  /// 0 for a model that has no recurrent layers.
  int capacity() const { return capacity_; }
  /// Ids are below this.
  int count() const { return static_cast<int>(states_.size()); }

  /// Moves the hold to the longest state that `tokens` start with, if that is longer.
  void catch_up(StateHold& hold, std::span<const Token> tokens);
  /// Moves the hold to the end of `tokens`. The next batch must make the run that it returns.
  StateRun advance(StateHold& hold, std::span<const Token> tokens, int first_row);
  /// Asks that the held state stay as a snapshot when the hold moves on.
  void keep(const StateHold& hold);
  void release(StateHold& hold);

 private:
  struct State {
    std::uint64_t hash = 0;
    int holders = 0;
    bool is_kept = false;
    /// Its place in `spent_` or `kept_`, while it has no holder.
    std::list<StateId>::iterator idle_place{};
  };

  bool has_room() const { return count() < capacity_ || !spent_.empty() || !kept_.empty(); }
  StateId take();
  void forget(StateId id);
  std::list<StateId>& idle_list(const State& state) { return state.is_kept ? kept_ : spent_; }

  int capacity_;
  std::vector<State> states_;
  std::unordered_map<std::uint64_t, StateId> by_hash_;
  /// States with no holder, oldest first. The spent ones are reused before any new one is made.
  std::list<StateId> spent_;
  std::list<StateId> kept_;
};

}  // namespace rollmark
