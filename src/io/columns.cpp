#include "io/columns.h"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "core/fail.h"
#include "core/strings.h"

namespace rollmark {
namespace {

struct Convention {
  std::string_view word;
  std::vector<std::string_view> names;
};

const Convention& convention_of(Meaning meaning) {
  static const std::vector<Convention> conventions{
      {.word = "id", .names = {"id", "unique_id", "query_id"}},
      {.word = "prompt", .names = {"prompt", "question", "problem", "query", "messages"}},
      {.word = "reference",
       .names = {"reference", "answer", "ground_truth", "reward_model.ground_truth"}},
  };
  return conventions[static_cast<std::size_t>(meaning)];
}

/// Adds the columns that a lower-case name, which may lead into objects, refers to.
void collect(const Json& object, std::string_view name, const std::string& prefix,
             std::vector<Column>& found) {
  for (const auto& [key, value] : object.get_ref<const Json::object_t&>()) {
    if (value.is_null() || key.size() > name.size() + 8) continue;
    const std::string plain = lowered(trimmed(key));
    if (plain == name) {
      found.push_back({.name = prefix + key, .value = &value});
    } else if (value.is_object() && name.starts_with(plain + '.')) {
      collect(value, name.substr(plain.size() + 1), prefix + key + '.', found);
    }
  }
}

}  // namespace

std::optional<Column> find_column(const Json& row, Meaning meaning, std::string_view chosen) {
  const Convention& convention = convention_of(meaning);
  std::vector<Column> found;
  if (!chosen.empty()) {
    collect(row, lowered(chosen), "", found);
    const auto exact = std::ranges::find(found, chosen, &Column::name);
    if (exact != found.end()) return *exact;
  } else {
    for (const std::string_view name : convention.names) {
      // Beside a prompt, `messages` is the whole conversation.
      const bool has_prompt = !found.empty() && lowered(found.front().name) == "prompt";
      if (name != "messages" || !has_prompt) collect(row, name, "", found);
    }
  }
  if (found.empty()) return std::nullopt;
  for (std::size_t other = 1; other < found.size(); ++other) {
    if (text_of(*found[other].value) == text_of(*found[0].value)) continue;
    fail(
        ErrorCode::input,
        R"(the columns "{0}" and "{1}" could both be the {2}, and they differ. Choose one with --{2}-field.)",
        found[0].name, found[other].name, convention.word);
  }
  return found.front();
}

void fail_for_missing(const Json& row, Meaning meaning, std::string_view chosen) {
  constexpr std::size_t most_listed = 20;
  std::vector<std::string> names;
  for (const auto& [key, value] : row.get_ref<const Json::object_t&>()) {
    if (names.size() == most_listed) break;
    names.push_back(fmt::format("\"{}\"{}", excerpt(key), value.is_null() ? " (empty)" : ""));
  }
  if (names.empty()) names.emplace_back("none");
  const std::string_view word = convention_of(meaning).word;
  const std::string wanted = chosen.empty() ? "" : fmt::format(" \"{}\"", chosen);
  fail(ErrorCode::input, "no {0} column{1}; found {2}. Name one with --{0}-field.", word, wanted,
       fmt::join(names, ", "));
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : dump_json(value);
}

}  // namespace rollmark
