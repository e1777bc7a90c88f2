#include "engine/leases.h"

#include <algorithm>

namespace rollmark {

void Leases::take_over(EngineJob& finished, PrefixTree& tree) {
  const std::stop_token end = finished.lease_end();
  if (!end.stop_possible()) return;
  Holder* holder = holder_for(end);
  if (holder == nullptr) holder = &holders_.emplace_back(Holder{end});
  holder->pages.push_back(tree.lease(finished.path));
  finished.leave_draws(holder->draws);
}

void Leases::offer_draws(EngineJob& arrived) {
  const std::stop_token end = arrived.lease_end();
  if (!end.stop_possible()) return;
  if (const Holder* holder = holder_for(end)) arrived.reuse_draws(holder->draws);
}

void Leases::end_expired(PrefixTree& tree) {
  std::erase_if(holders_, [&tree](const Holder& holder) {
    if (!holder.end.stop_requested() && holder.end.stop_possible()) return false;
    for (const Lease& lease : holder.pages) tree.end(lease);
    return true;
  });
}

Leases::Holder* Leases::holder_for(const std::stop_token& end) {
  const auto found = std::ranges::find(holders_, end, &Holder::end);
  return found == holders_.end() ? nullptr : &*found;
}

}  // namespace rollmark
