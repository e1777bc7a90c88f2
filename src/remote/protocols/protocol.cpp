#include "remote/protocols/protocol.h"

#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/strings.h"

namespace rollmark {
namespace {

/// A gateway that has already sent its status puts an error into the body, beside any text.
bool reports_error(const Json& body) {
  for (const char* pointer : {"/error", "/choices/0/error"}) {
    const Json::json_pointer place(pointer);
    if (!body.contains(place)) continue;
    const Json& error = body[place];
    if (!error.empty() && error != Json("") && error != Json(false)) return true;
  }
  return body.value("object", Json()) == "error";
}

}  // namespace

const Protocol& protocol_of(ServerKind kind) {
  if (kind == ServerKind::llama) return llama_protocol;
  return kind == ServerKind::sglang ? sglang_protocol : vllm_protocol;
}

std::string server_root(const std::string& url, std::string_view route) {
  std::string_view root = trimmed(url, "/");
  for (const std::string_view ending : {route, std::string_view("/v1")}) {
    if (url_path(std::string(root)).ends_with(ending)) root.remove_suffix(ending.size());
  }
  return std::string(root);
}

std::vector<Token> read_ids(const Json& list) {
  std::vector<Token> ids;
  for (const Json& id : list.get_ref<const Json::array_t&>()) {
    if (!id.is_number_integer() || id < 0 || id > INT_MAX)
      fail(ErrorCode::system, "The server gave {} as a token id.", excerpt(dump_json(id)));
    ids.push_back(id);
  }
  return ids;
}

float read_logprob(const Json& value) {
  // Rounding may lift that of a certain token just above 0.
  constexpr double highest = 1e-2;
  if (value.is_null()) return NAN;
  const std::optional<double> number = number_of(value);
  if (!number || *number > highest) {
    fail(ErrorCode::system,
         "The server gave {} as a log-probability. Launch it to give those, and not logits.",
         excerpt(dump_json(value)));
  }
  return static_cast<float>(*number);
}

ServerFacts read_model_list(const Json& reply) {
  ServerFacts facts;
  for (const Json& model : reply.at("data")) {
    facts.models.push_back(model.at("id"));
    const Json root = model.value("root", Json());
    const std::string source = root.is_string() ? root.get<std::string>() : facts.models.back();
    const bool is_adapter = find_member(model, "parent") != nullptr;
    (is_adapter ? facts.adapters[facts.models.back()] : facts.base_source) = source;
    if (model.value("owned_by", Json()).is_string()) facts.owner = model["owned_by"];
    const std::int64_t context = count_at(model, "/max_model_len");
    if (context > 1 && context <= INT_MAX) facts.max_context = context;
  }
  return facts;
}

Json ask_to_tokenize_prompt(const std::string& text) {
  return {{"prompt", text}, {"add_special_tokens", false}};
}

void mark_aborted(HttpReply& reply) {
  reply = {.status = 503, .body = "the server aborted the request"};
}

bool require_member(HttpReply& reply, const Json& body, const char* pointer) {
  const Json::json_pointer place(pointer);
  if (reply.status != 200) return false;
  if (body.contains(place) && !body[place].is_null()) return true;
  if (body.contains("error")) {
    reply.status = 502;
  } else {
    reply = {.body = fmt::format("its reply has no {}. Check the kind of server and its version.",
                                 place.back()),
             .is_lasting = true};
  }
  return false;
}

void correct_choice(HttpReply& reply, const Json& body) {
  const Json::json_pointer finish("/choices/0/finish_reason");
  if (reply.status == 200 && reports_error(body)) reply.status = 502;
  if (!require_member(reply, body, "/choices") || !body.contains(finish)) return;
  for (const char* reason : {"abort", "error", "insufficient_system_resource"}) {
    if (body[finish] == reason) mark_aborted(reply);
  }
}

void refuse_ending(const Json& reason) {
  fail(ErrorCode::model,
       "The server ended its reply for the reason {}, so the reply may not be whole.",
       excerpt(dump_json(reason)));
}

void refuse_disagreement() {
  fail(ErrorCode::system,
       "The log-probabilities in the server's reply are not those of its token ids.");
}

}  // namespace rollmark
