#include "rollmark/sequence.h"

#include <algorithm>

#include "base/fail.h"

namespace rollmark {

void Sequence::append(Segment segment) {
  const std::size_t expected = segment.origin == Origin::sampled ? segment.ids.size() : 0;
  if (segment.logprobs.size() != expected) {
    fail(ErrorCode::usage, "a segment of {} ids has {} log-probabilities and needs {}",
         segment.ids.size(), segment.logprobs.size(), expected);
  }
  const bool in_response = !segments_.empty() && segments_.back()->origin != Origin::prompt;
  if (in_response && segment.origin == Origin::prompt) {
    fail(ErrorCode::usage, "a prompt segment cannot follow the response");
  }
  segments_.push_back(std::make_shared<const Segment>(std::move(segment)));
}

std::size_t Sequence::size() const {
  std::size_t total = 0;
  for (const auto& segment : segments_) total += segment->ids.size();
  return total;
}

std::vector<Token> Sequence::ids() const {
  std::vector<Token> all = prompt_ids();
  std::ranges::copy(response_ids(), std::back_inserter(all));
  return all;
}

std::vector<Token> Sequence::prompt_ids() const {
  std::vector<Token> ids;
  for (const auto& segment : segments_) {
    if (segment->origin == Origin::prompt) std::ranges::copy(segment->ids, std::back_inserter(ids));
  }
  return ids;
}

std::vector<Token> Sequence::response_ids() const {
  std::vector<Token> ids;
  for (const auto& segment : segments_) {
    if (segment->origin != Origin::prompt) std::ranges::copy(segment->ids, std::back_inserter(ids));
  }
  return ids;
}

std::vector<int> Sequence::loss_mask() const {
  std::vector<int> mask;
  for (const auto& segment : segments_) {
    if (segment->origin == Origin::prompt) continue;
    mask.insert(mask.end(), segment->ids.size(), segment->origin == Origin::sampled ? 1 : 0);
  }
  return mask;
}

std::vector<float> Sequence::logprobs() const {
  std::vector<float> values;
  for (const auto& segment : segments_) {
    if (segment->origin == Origin::sampled) {
      std::ranges::copy(segment->logprobs, std::back_inserter(values));
    } else if (segment->origin != Origin::prompt) {
      values.insert(values.end(), segment->ids.size(), 0.0F);
    }
  }
  return values;
}

TokenRecord Sequence::record(Part part) const {
  TokenRecord record;
  int position = 0;
  for (const auto& segment : segments_) {
    const Part own = segment->origin == Origin::prompt ? Part::prompt : Part::response;
    for (const Token id : segment->ids) {
      if (part == Part::whole || part == own) {
        record.ids.push_back(id);
        record.loss_mask.push_back(segment->origin == Origin::sampled ? 1 : 0);
        record.attention_mask.push_back(1);
        record.positions.push_back(position);
      }
      ++position;
    }
  }
  return record;
}

}  // namespace rollmark
