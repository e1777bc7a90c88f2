#include "report/shown_rollout.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.h"
#include "base/seeds.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/step_columns.h"
#include "io/tool_columns.h"
#include "report/short_names.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr std::size_t most_text_bytes = 100'000;
constexpr std::size_t most_step_bytes = 2'000;
constexpr std::size_t most_tokens = 32'768;
constexpr std::size_t most_nodes = 4'000;
constexpr int most_tokens_in_a_character = 4;

/// Where a chat template has no place for calls, a message keeps their markup in its text.
bool spells_call(const std::string& text, const Json& function) {
  const std::string name = text_of(function.value("name", Json("")));
  const auto has = [&text](const std::string& part) { return text.find(part) != text.npos; };
  if (!has('"' + name + '"') && !has('=' + name) && !has('>' + name) && !has(name + '('))
    return false;
  const Json arguments = function.value("arguments", Json());
  if (!arguments.is_object()) return has(text_of(arguments));
  for (const auto& [key, value] : arguments.items()) {
    if (!has(key)) return false;
  }
  return true;
}

Json shown_messages(const Json& stored) {
  Json list = Json::array();
  for (const Json& fields : stored) {
    const Message message = message_from_json(fields);
    const std::string text = excerpt(message_text(message), most_text_bytes);
    Json shown = {{"role", message.role}, {"text", text}};
    for (const char* name : {"reasoning", "reasoning_content", "thinking"}) {
      if (const Json* reasoning = find_member(fields, name))
        shown["reasoning"] = excerpt(text_of(*reasoning), most_text_bytes);
    }
    if (shown.contains("reasoning") && text.find(text_of(shown["reasoning"])) != text.npos)
      shown.erase("reasoning");
    for (const Json& call : fields.value("tool_calls", Json::array())) {
      const Json& function = call.contains("function") ? call["function"] : call;
      if (spells_call(text, function)) {
        shown["spells_calls"] = true;
      } else {
        shown["calls"].push_back(excerpt(dump_json(function), most_text_bytes));
      }
    }
    list.push_back(std::move(shown));
  }
  return list;
}

/// The messages before the model's first turn. A prompt may hold the assistant's too, as examples,
/// but never ends with one.
std::size_t prompt_size(const Json& row, RowLayout layout) {
  const Json& messages = row.at("messages");
  const auto is_assistants = [&](std::size_t i) { return messages[i].at("role") == "assistant"; };
  std::size_t size = messages.size();
  if (!layout.has_tools) return size > 0 && is_assistants(size - 1) ? size - 1 : size;
  for (int turns = row.at(tool_use_field).at("turns"); turns > 0 && size > 0;) {
    --size;
    if (is_assistants(size)) --turns;
  }
  return size;
}

/// A model may have more ids than its tokenizer.
std::string bytes_of(Token id, const Tokenizer& tokenizer) {
  try {
    return tokenizer.bytes(id);
  } catch (const Error&) {
    return fmt::format("[id {}]", id);
  }
}

/// A character of several tokens is shown at its last one.
Json token_texts(const std::vector<Token>& ids, const Tokenizer& tokenizer) {
  Json texts = Json::array();
  std::string pending;
  int waiting = 0;
  for (const Token id : ids) {
    pending += bytes_of(id, tokenizer);
    const bool is_whole = is_utf8(pending) || ++waiting == most_tokens_in_a_character;
    texts.push_back(is_whole ? std::exchange(pending, "") : "");
    if (is_whole) waiting = 0;
  }
  if (!pending.empty()) texts.back() = pending;
  return texts;
}

void add_tokens(const Json& row, const std::optional<Tokenizer>& tokenizer, Json& shown) {
  std::vector<Token> ids = row.at("response_ids");
  shown["length"] = ids.size();
  ids.resize(std::min(ids.size(), most_tokens));
  Json mask = Json::array();
  Json logprobs = Json::array();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    mask.push_back(row.at("loss_mask").at(i).get<int>());
    const std::optional<double> logprob = number_of(row.at("logprobs").at(i));
    logprobs.push_back(logprob ? Json(std::round(*logprob * 1000) / 1000) : Json());
  }
  shown["tokens"] = tokenizer ? token_texts(ids, *tokenizer) : Json(ids);
  shown["loss_mask"] = std::move(mask);
  shown["logprobs"] = std::move(logprobs);
}

void drop_folders(Json& object, const char* key) {
  if (object.contains(key) && object[key].is_string())
    object[key] = without_folders(object[key].get<std::string>());
}

}  // namespace

std::string shown_id(const Json& id) {
  constexpr std::size_t most_id_bytes = 200;
  std::string text = text_of(id);
  if (text.size() <= most_id_bytes) return text;
  return fmt::format("{} {:016x}", excerpt(text, most_id_bytes), problem_seed(0, text));
}

std::string shown_prompt(const Json& row, std::size_t most_bytes) {
  const Json& prompt = row.at("prompt");
  if (prompt.is_null()) return "";
  return excerpt(prompt.is_array() ? prompt_text(messages_from_json(prompt)) : text_of(prompt),
                 most_bytes);
}

Json shown_rollout(const Json& row, const std::optional<Tokenizer>& tokenizer, RowLayout layout) {
  Json shown = {{"id", shown_id(row.at("id"))},
                {"messages", shown_messages(row.at("messages"))},
                {"prompt_size", prompt_size(row, layout)},
                {"response", excerpt(row.at("response").get<std::string>(), 300)}};
  for (const char* key : {"sample", "finish_reason", "error", "reward", "scores", "advantage"})
    shown[key] = row.at(key);
  drop_folders(shown, "error");
  for (Json& score : shown["scores"]) drop_folders(score, "reason");
  if (const Json* reference = find_member(row, "reference"))
    shown["reference"] = excerpt(text_of(*reference), most_step_bytes);
  for (const char* key : {"steps", "guide", "node", "labels", "soft_labels"}) {
    if (is_step_field(key, layout)) shown[key] = row.at(key);
  }
  if (layout.has_guide) drop_folders(shown["guide"], "reason");
  if (layout.has_tools) {
    shown["calls"] = row.at(tool_use_field).at("calls");
    shown["replies"] = row.at(tool_use_field).value("replies", Json::array());
  }
  if (!layout.has_ids) {
    const Json* usage = find_member(row, "usage");
    shown["length"] = usage != nullptr ? usage->value("completion_tokens", Json()) : Json();
  } else {
    add_tokens(row, tokenizer, shown);
  }
  return shown;
}

Json shown_tree(const Json& row) {
  Json nodes = Json::array();
  for (const Json& node : row.at("nodes") | std::views::take(most_nodes)) {
    nodes.push_back(node);
    nodes.back()["text"] = excerpt(node.at("text").get<std::string>(), most_step_bytes);
  }
  return {{"id", shown_id(row.at("id"))}, {"size", row["nodes"].size()}, {"nodes", nodes}};
}

Json shown_path(const Json& row, const Json& tree) {
  const Json& nodes = tree.at("nodes");
  std::vector<Json> path;
  // A parent comes before its children, which also ends the walk in a damaged tree.
  Json child = nodes.size();
  for (Json place = row.at("node"); place.is_number() && place < child;) {
    const Json& node = nodes.at(place.get<std::size_t>());
    // A node with no text only ends the response.
    if (!text_of(node.at("text")).empty())
      path.push_back({{"score", node.at("score")}, {"value", node.at("value")}});
    child = std::exchange(place, node.at("parent"));
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace rollmark
