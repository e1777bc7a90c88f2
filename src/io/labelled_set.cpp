#include "io/labelled_set.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"

namespace rollmark {
namespace {

constexpr std::size_t most_subsets = 1000;

}  // namespace

LabelledSet::LabelledSet(const DataOptions& options, const RewardTraits& needs,
                         const std::stop_token& stop)
    : options_(options), needs_(needs), reader_(options) {
  std::set<std::string> subsets;
  for (RawRow raw; reader_.next(raw);) {
    throw_if_stopped(stop);
    if (raw.index % options.shard.count != options.shard.index) continue;
    const auto row = std::make_shared<const Json>(raw.parse());
    if (at_place(raw.place(), [&] { return lacks_its_verdict(*row, options); })) continue;
    labels_.push_back(
        at_place(raw.place(), [&] { return labelled_row(row, options, needs).labels; }));
    if (labels_.back().layout != labels_[0].layout) {
      fail(ErrorCode::input,
           "{}: its labels are of another kind than those of {}. Evaluate each kind apart.",
           raw.place(), place(0));
    }
    subsets.insert(labels_.back().subset);
    if (subsets.size() > most_subsets) {
      fail(ErrorCode::input, "{}: there are over {} subsets. Rename the column \"subset\".",
           raw.place(), most_subsets);
    }
    spool_.add(std::exchange(raw.json, {}));
    origins_.push_back(raw);
  }
  if (labels_.empty())
    fail(ErrorCode::input,
         "No row with a label falls into this shard. Use fewer shards, or resume the run.");
  if (subsets == std::set<std::string>{""} && origins_.front().file != origins_.back().file)
    name_subsets_by_file();
}

void LabelledSet::name_subsets_by_file() {
  for (std::size_t i = 0; i < size(); ++i) labels_[i].subset = origins_[i].file;
}

std::vector<Group> LabelledSet::groups(std::size_t index) const {
  return labelled_row(std::make_shared<const Json>(parse_json(spool_.at(index))), options_, needs_)
      .groups;
}

}  // namespace rollmark
