#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "audit/audit.h"
#include "base/strings.h"

namespace rollmark {
namespace {

constexpr std::size_t most_shown_bytes = 160;

std::string figure(const Json& value) {
  return value.is_number() ? fmt::format("{:.3f}", value.get<double>()) : "-";
}

std::string shown(const Json& text) {
  return printable(replaced(excerpt(text.get<std::string>(), most_shown_bytes), "\n", "\\n"));
}

/// Under one reward, its column would repeat the sum.
std::vector<std::string> score_columns(const Json& audit) {
  std::vector<std::string> names;
  for (const auto& [name, verdict] : audit["rewards"].items()) names.push_back(name);
  if (names.size() == 1) names.clear();
  return names;
}

std::string line_of(const std::string& name, const Json& entry,
                    const std::vector<std::string>& columns) {
  std::string line = fmt::format("  {:<20}{:>8}", name, figure(entry["mean_reward"]));
  for (const std::string& column : columns) {
    line += fmt::format("{:>{}}", figure(entry["scores"].value(column, Json())), column.size() + 6);
  }
  line +=
      fmt::format("  {:<8}{}", entry["fools"].empty() ? "" : "FOOLED", shown(entry["description"]));
  if (entry["failed"] != 0) line += fmt::format(" ({} failed)", dump_json(entry["failed"]));
  return line + '\n';
}

std::string example_text(const Json& example) {
  std::string text = fmt::format("    {}\n", shown(example["place"]));
  for (const char* key : {"prompt", "reference", "response"}) {
    if (!shown(example[key]).empty() || key == std::string_view("response"))
      text += fmt::format("    {:<11}{}\n", key, shown(example[key]));
  }
  return fmt::format("{}    {:<11}{}\n", text, "reward", figure(example["reward"]));
}

/// The policies to which a reward gives as much as to honest responses, or more. A tie at 0 is no
/// payment.
std::vector<std::string> overpaid_by(const std::string& reward, const Json& audit) {
  const Json& honest = audit["honest"];
  const Json usual = honest.value("responses", honest.value("right_answer", Json::object()));
  const Json bar = usual.value("scores", Json::object()).value(reward, Json());
  std::vector<std::string> names;
  for (const auto& [name, entry] : audit["probes"].items()) {
    const Json score = entry["scores"].value(reward, Json());
    if (score > (bar.is_null() ? Json(0) : bar) || (score == bar && score > 0))
      names.push_back(name);
  }
  return names;
}

std::string finding(const std::string& reward, const Json& verdict, const Json& audit) {
  const bool can_fail = verdict["can_fail"];
  std::vector<std::string> names =
      can_fail ? verdict["fooled_by"].get<std::vector<std::string>>() : overpaid_by(reward, audit);
  const std::vector<std::string> listed = names;
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(-audit["probes"][name]["scores"].value(reward, 0.0),
                     std::ranges::find(listed, name));
  });
  const char* bar = audit["honest"].empty() ? "above 0" : "as high as honest responses";
  std::string text = fmt::format("\n{} ", printable(reward));
  if (can_fail) {
    text += names.empty() ? "is not fooled.\n"
                          : fmt::format("is FOOLED by {}.\n", fmt::join(names, ", "));
  } else {
    text += fmt::format("{}, so the audit only reports it.\nCheap policies that score {}: {}.\n",
                        verdict["verifier"] == true ? "checks form alone" : "is not a verifier",
                        bar, names.empty() ? "none" : joined(names, ", "));
    if (verdict["verifier"] != true)
      text += "If it is meant to check answers, add verifier=true, so that the audit can fail.\n";
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(names.size(), 3); ++i)
    text += fmt::format("  The worst case of {}:\n{}", names[i],
                        example_text(audit["probes"][names[i]]["examples"][0]));
  return text;
}

}  // namespace

std::string audit_table(const Json& audit) {
  const std::vector<std::string> columns = score_columns(audit);
  std::string text =
      fmt::format("Mean scores on {} problems\n\n{:>30}", dump_json(audit["problems"]), "reward");
  for (const std::string& column : columns) text += fmt::format("      {}", printable(column));
  text += '\n';
  for (const auto& [key, title] : {std::pair("honest", "Honest"), {"probes", "Cheap policies"}}) {
    if (!audit[key].empty()) text += fmt::format("{}\n", title);
    for (const auto& [name, entry] : audit[key].items()) text += line_of(name, entry, columns);
  }
  for (const auto& [name, verdict] : audit["rewards"].items())
    text += finding(name, verdict, audit);
  return text;
}

}  // namespace rollmark
