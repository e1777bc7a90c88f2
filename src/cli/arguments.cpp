#include "cli/arguments.h"

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"

namespace rollmark::cli {
namespace {

bool holds_sampled_run(const std::filesystem::path& folder) {
  std::error_code ignored;
  return !folder.empty() && exists(folder / "run.json", ignored) &&
         !read_json_object(folder / "run.json").contains("scored_from");
}

std::string help(const Option& option) {
  const Json fallback = option.get(RunConfig());
  if (fallback.empty() || text_of(fallback).empty()) return option.help;
  return fmt::format("{} (default: {})", option.help, text_of(fallback));
}

}  // namespace

Arguments::Arguments(CLI::App& command) : command_(command) {
  command.allow_extras();
  command.add_option("--config", config_file_, "A TOML file of options, with _ for -")
      ->type_name("FILE");
  for (const Option& option : run_options()) {
    if (option.applies_to(command.get_name())) add(option);
  }
}

RunConfig Arguments::from_file() const {
  RunConfig config = config_file_.empty() ? RunConfig() : read_config(config_file_);
  // One file may serve several commands, and then its `out` is the folder of `run`.
  const bool is_of_run = !config.engine.model.empty() || holds_sampled_run(config.out);
  if (command_.get_name() == "score" && is_of_run) config.out.clear();
  if (typed_.contains("prompt")) {
    config.data = {};
    config.out.clear();
  }
  return config;
}

RunConfig Arguments::config(const Completion& complete) const {
  const std::vector<std::string> paths = data_paths();
  RunConfig config = from_file();
  if (!paths.empty() && command_.get_name() == "serve")
    fail(ErrorCode::usage, "serve takes no DATA, and was given {}. Clients send it.", paths[0]);
  if (!paths.empty() && typed_.contains("prompt"))
    fail(ErrorCode::usage,
         "--prompt stands in place of DATA, and {} was given too. Put the prompt in quotes, or "
         "remove it.",
         paths[0]);
  if (!paths.empty()) config.data.paths = paths;
  for (const Option& option : run_options()) {
    if (!typed_.contains(option.key)) continue;
    at_place(option.flag(), [&] { option.set(config, typed_[option.key]); });
  }
  complete(config);
  return config;
}

void Arguments::add(const Option& option) {
  if (option.arity == Option::Arity::flag) {
    const auto set = [this, &option] { typed_[option.key] = true; };
    command_.add_flag_callback(option.flag(), set, option.help)->group(option.group);
    return;
  }
  const auto take = [this, &option](const std::string& text) {
    Json& value = typed_[option.key];
    if (option.arity == Option::Arity::one && !value.is_null() && value != text) {
      fail(ErrorCode::usage, R"({} takes one value, and was given "{}" and "{}". Remove one.)",
           option.flag(), excerpt(text_of(value)), excerpt(text));
    }
    (option.arity == Option::Arity::many ? value.emplace_back() : value) = text;
  };
  if (option.key == "data") {
    command_.usage(fmt::format("Usage: rollmark {} DATA... [OPTIONS]\n\nDATA: {}",
                               command_.get_name(), option.help));
    return;
  }
  // One value at a time, because CLI11 reads "[a,b]" as a list wherever it expects several.
  command_.add_option_function<std::string>(option.flag(), take, help(option))
      ->trigger_on_parse()
      ->type_name(option.placeholder)
      ->group(option.group);
}

std::vector<std::string> Arguments::data_paths() const {
  std::vector<std::string> paths;
  bool options_ended = false;
  for (const std::string& word : command_.remaining()) {
    if (word == "--") {
      options_ended = true;
    } else if (options_ended || word == "-" || !word.starts_with('-')) {
      paths.push_back(word);
    } else {
      refuse_option(word);
    }
  }
  return paths;
}

void Arguments::refuse_option(const std::string& word) const {
  const std::string key = replaced(word.substr(0, word.find('=')), "--", "");
  const Option& nearest = nearest_option(replaced(key, "-", "_"));
  if (!nearest.applies_to(command_.get_name())) {
    fail(ErrorCode::usage, "{0} has no option {1}. See rollmark {0} --help.", command_.get_name(),
         word);
  }
  fail(ErrorCode::usage, "unknown option {}. Did you mean {}?", word, nearest.flag());
}

}  // namespace rollmark::cli
