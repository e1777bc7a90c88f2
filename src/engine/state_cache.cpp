#include "engine/state_cache.h"

#include "base/seeds.h"

namespace rollmark {

void StateCache::catch_up(StateHold& hold, std::span<const Token> tokens) {
  StateHold best = hold;
  std::uint64_t hash = hold.hash;
  for (int length = hold.length + 1; length <= std::ssize(tokens); ++length) {
    hash = child_seed(hash, tokens[length - 1]);
    if (const auto found = by_hash_.find(hash); found != by_hash_.end())
      best = {found->second, length, hash};
  }
  if (best.id == hold.id) return;
  State& state = states_[best.id];
  if (state.holders++ == 0) idle_list(state).erase(state.idle_place);
  release(hold);
  hold = best;
}

StateRun StateCache::advance(StateHold& hold, std::span<const Token> tokens, int first_row) {
  const bool is_own = hold.id != empty_state && states_[hold.id].holders == 1;
  const bool stays_in_place = is_own && (!states_[hold.id].is_kept || !has_room());
  StateHold next{stays_in_place ? hold.id : take(), static_cast<int>(tokens.size()), hold.hash};
  for (const Token token : tokens.subspan(hold.length)) next.hash = child_seed(next.hash, token);
  const StateRun run{first_row, next.length - hold.length, hold.length, hold.id, next.id};
  if (!stays_in_place) release(hold);
  forget(next.id);
  states_[next.id] = {.hash = next.hash, .holders = 1};
  by_hash_.try_emplace(next.hash, next.id);
  hold = next;
  return run;
}

void StateCache::keep(const StateHold& hold) {
  if (hold.id != empty_state) states_[hold.id].is_kept = true;
}

void StateCache::release(StateHold& hold) {
  if (hold.id != empty_state && --states_[hold.id].holders == 0) {
    State& state = states_[hold.id];
    state.idle_place = idle_list(state).insert(idle_list(state).end(), hold.id);
    by_hash_.try_emplace(state.hash, hold.id);
  }
  hold = {};
}

StateId StateCache::take() {
  if (spent_.empty() && count() < capacity_) {
    states_.emplace_back();
    return count() - 1;
  }
  std::list<StateId>& idle = spent_.empty() ? kept_ : spent_;
  const StateId id = idle.front();
  idle.pop_front();
  return id;
}

void StateCache::forget(StateId id) {
  const auto found = by_hash_.find(states_[id].hash);
  if (found != by_hash_.end() && found->second == id) by_hash_.erase(found);
}

}  // namespace rollmark
