#include "report/shown_rollout.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <ranges>

#include "base/fail.h"
#include "base/strings.h"
#include "io/columns.h"
#include "io/step_columns.h"
#include "io/tool_columns.h"
#include "rollout/messages.h"

namespace rollmark {
namespace {

constexpr std::size_t most_text_bytes = 100'000;
constexpr std::size_t most_step_bytes = 2'000;
constexpr std::size_t most_tokens = 32'768;
constexpr std::size_t most_nodes = 4'000;
constexpr int most_tokens_in_a_character = 4;

Json shown_messages(const Json& stored) {
  Json list = Json::array();
  for (const Json& fields : stored) {
    const Message message = message_from_json(fields);
    Json shown = {{"role", message.role},
                  {"text", excerpt(message_text(message), most_text_bytes)}};
    for (const char* name : {"reasoning", "reasoning_content"}) {
      if (const Json* reasoning = find_member(fields, name))
        shown["reasoning"] = excerpt(text_of(*reasoning), most_text_bytes);
    }
    for (const Json& call : fields.value("tool_calls", Json::array())) {
      const Json& function = call.contains("function") ? call["function"] : call;
      shown["calls"].push_back(excerpt(dump_json(function), most_text_bytes));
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

}  // namespace

Json shown_rollout(const Json& row, const std::optional<Tokenizer>& tokenizer, RowLayout layout) {
  Json shown = {{"id", excerpt(text_of(row.at("id")), most_step_bytes)},
                {"messages", shown_messages(row.at("messages"))},
                {"prompt_size", prompt_size(row, layout)},
                {"response", excerpt(row.at("response").get<std::string>(), 300)}};
  for (const char* key : {"sample", "finish_reason", "error", "reward", "scores", "advantage"})
    shown[key] = row.at(key);
  if (const Json* reference = find_member(row, "reference"))
    shown["reference"] = excerpt(text_of(*reference), most_step_bytes);
  for (const char* key : {"steps", "guide", "node", "labels", "soft_labels"}) {
    if (is_step_field(key, layout)) shown[key] = row.at(key);
  }
  if (layout.has_tools) shown["calls"] = row.at(tool_use_field).at("calls");
  if (!layout.has_ids) {
    shown["length"] = row.value("/usage/completion_tokens"_json_pointer, Json());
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
  return {{"id", excerpt(text_of(row.at("id")), most_step_bytes)},
          {"size", row["nodes"].size()},
          {"nodes", nodes}};
}

}  // namespace rollmark
