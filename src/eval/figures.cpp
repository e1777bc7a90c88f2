#include "eval/figures.h"

namespace rollmark {

void Figures::add(const std::string& name, Statistic statistic) {
  values_[name] = number_or_null(statistic(each_once_));
  names_.push_back(name);
  statistics_.push_back(std::move(statistic));
}

Json Figures::to_json() const {
  const auto found = bootstrap(statistics_, each_once_.size(), seed_);
  Json intervals = Json::object();
  for (std::size_t i = 0; i < names_.size(); ++i) {
    const std::optional<Interval>& interval = found[i];
    intervals[names_[i]] = interval ? Json{interval->low, interval->high} : Json();
  }
  Json result = values_;
  result["intervals"] = std::move(intervals);
  return result;
}

}  // namespace rollmark
