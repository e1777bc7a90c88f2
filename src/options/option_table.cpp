#include "options/option_table.h"

namespace rollmark {

OptionTable& OptionTable::add_option(const char* key, const std::string& placeholder,
                                     const char* help, decltype(Option::set) set,
                                     const decltype(Option::get)& get) {
  const auto arity = placeholder.ends_with("...") ? Option::Arity::many : Option::Arity::one;
  options.push_back({.group = group_,
                     .key = key,
                     .placeholder = placeholder,
                     .help = help,
                     .arity = placeholder.empty() ? Option::Arity::flag : arity,
                     .commands = commands_,
                     .set = std::move(set),
                     .get = get,
                     .shaping_value = get});
  return *this;
}

OptionTable& OptionTable::only_for(Commands commands) {
  options.back().commands = std::move(commands);
  return *this;
}

OptionTable& OptionTable::free() {
  options.back().on_resume = Option::OnResume::free;
  return *this;
}

OptionTable& OptionTable::by_content() {
  options.back().on_resume = Option::OnResume::by_content;
  return *this;
}

OptionTable& OptionTable::shaped_by(std::string (*part_of)(const std::string&)) {
  options.back().shaping_value = [get = options.back().get, part_of](const RunConfig& config) {
    Json specs = get(config);
    // A single value is a range of one.
    for (Json& spec : specs) spec = part_of(spec);
    return specs;
  };
  return *this;
}

OptionTable& OptionTable::read_by(Strategy strategy,
                                  std::function<Json(const RunConfig&)> in_effect) {
  options.back().strategy = strategy;
  if (in_effect) options.back().shaping_value = std::move(in_effect);
  return *this;
}

OptionTable& OptionTable::per_call() {
  options.back().is_per_call = true;
  return *this;
}

OptionTable& OptionTable::range(double least, double most) {
  Option& option = options.back();
  option.check = [flag = option.flag(), get = option.get, least, most](const RunConfig& config) {
    const Json value = get(config);
    if (value.is_null() || (value.get<double>() >= least && value.get<double>() <= most)) return;
    if (most == HUGE_VAL) fail(ErrorCode::usage, "{} must be at least {}.", flag, least);
    fail(ErrorCode::usage, "{} must be from {} to {}.", flag, least, most);
  };
  return *this;
}

OptionTable& OptionTable::check(void (*test)(const RunConfig&)) {
  options.back().check = [range = options.back().check, test](const RunConfig& config) {
    if (range) range(config);
    test(config);
  };
  return *this;
}

}  // namespace rollmark
