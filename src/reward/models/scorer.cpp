#include "reward/models/scorer.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "rollout/reward.h"

namespace rollmark {
namespace {

constexpr int least_limit = 8;

ModelName take_name(Spec& spec) {
  if (spec.model.empty()) {
    fail(ErrorCode::usage, "it names no model. Write {}:MODEL, with a hub name or a folder.",
         spec.kind);
  }
  return {.model = spec.model,
          .tokenizer = spec.take("tokenizer").value_or(""),
          .chat_template = spec.take("template").value_or(""),
          .device = spec.take("device").value_or("")};
}

Model& take_model(Spec& spec, Models& models, HeadScope scope) {
  const ModelName name = take_name(spec);
  if (!spec.take("server")) return models.model(name);
  if (!name.device.empty()) fail(ErrorCode::usage, "it has both server= and device=. Remove one.");
  ServerOptions server{.urls = spec.take_list("server", "")};
  const auto kind = spec.take_choice("server_kind", {"vllm", "sglang"});
  server.kind = kind == "sglang" ? ServerKind::sglang : ServerKind::vllm;
  if (server.kind == ServerKind::sglang && scope == HeadScope::tokens)
    fail(ErrorCode::usage, "SGLang gives no score for each step. Use vLLM, or remove server=.");
  server.key_variable = spec.take("key_env").value_or("");
  if (spec.take("concurrency")) server.concurrency = spec.take_count("concurrency", 1, 1, 4096);
  if (spec.take("timeout")) server.timeout_seconds = spec.take_number("timeout", 1, 0.01, 86400);
  server.retries = spec.take_count("retries", server.retries, 0, 100);
  server.patience_seconds = spec.take_number("patience", server.patience_seconds, 0, 86400);
  return models.served_model(name, server, scope);
}

Token encoder_mark(const Scorer& scorer, const char* key, const char* usual) {
  const std::vector<Token> ids = scorer.chat().tokenizer().encode(usual);
  const std::optional<Token> id = scorer.special_id(key);
  if (!id && ids.size() != 1) {
    fail(ErrorCode::model, "{}: its tokenizer has no {}. Name BERT's with tokenizer=.",
         scorer.info().name, usual);
  }
  return id ? *id : ids[0];
}

}  // namespace

Scorer::Scorer(Spec& spec, Models& models) : Scorer(take_name(spec), models) {}

Scorer::Scorer(const ModelName& name, Models& models) : Scorer(models.model(name), name, models) {}

Scorer::Scorer(Spec& spec, Models& models, HeadScope scope)
    : Scorer(take_model(spec, models, scope), take_name(spec), models) {}

Scorer::Scorer(Model& model, const ModelName& name, Models& models)
    : model_(&model),
      text_(&models.text(name)),
      quoting_(text_->quoting),
      limit_(info().max_context) {}

void Scorer::take_limit(Spec& spec, std::optional<int> fallback) {
  if (info().is_encoder) fallback = text_->max_length;
  const int most = info().max_context;
  limit_ =
      spec.take_count("max_length", std::min(fallback.value_or(most), most), least_limit, most);
  limit_ = std::max(limit_, least_limit);
}

void Scorer::require_text_writer(std::string_view user) const {
  if (info().writes_text) return;
  fail(ErrorCode::model, "{} needs a model that writes text, and {} is a {}. Use a ...ForCausalLM.",
       user, info().name, info().architecture);
}

void Scorer::require_template(std::string_view user) const {
  if (chat().has_template()) return;
  fail(ErrorCode::model, "{} needs a chat template, and {} has none. Give one with template=FILE.",
       user, info().name);
}

std::optional<Token> Scorer::special_id(const char* key) const {
  const std::vector<Token> ids = chat().tokenizer().encode(chat().special_token(key));
  return ids.size() == 1 ? std::optional(ids[0]) : std::nullopt;
}

/// The first quarter of the limit, which holds the question, and then a stretch that has at least
/// half of its length before the first read.
EvaluateRequest Scorer::window_at(const EvaluateRequest& whole, std::size_t first_read) const {
  const auto first = whole.positions.begin() + static_cast<std::ptrdiff_t>(first_read);
  const int head = limit_ / 4;
  const int reach = *first < limit_ ? limit_ : *first + (limit_ - head) / 2;
  const auto end = std::lower_bound(first, whole.positions.end(), reach);
  const int length = *(end - 1) + 1;
  const int dropped = std::max(length - limit_, 0);

  const auto tokens = whole.tokens.begin();
  const int kept = std::min(head, length);
  EvaluateRequest window{.tokens = {tokens, tokens + kept},
                         .positions = {first, end},
                         .readout = whole.readout,
                         .caller = whole.caller,
                         .head = whole.head};
  window.tokens.insert(window.tokens.end(), tokens + kept + dropped, tokens + length);
  for (int& position : window.positions) position -= dropped;
  return window;
}

std::future<std::vector<float>> Scorer::read_all(const EvaluateRequest& request) const {
  std::vector<std::future<std::vector<float>>> parts;
  for (std::size_t done = 0; done < request.positions.size();) {
    EvaluateRequest window = window_at(request, done);
    done += window.positions.size();
    parts.push_back(model_->evaluator().evaluate(std::move(window)));
  }
  return deferred([parts = std::move(parts)]() mutable {
    std::vector<float> outputs;
    for (auto& part : parts) std::ranges::copy(part.get(), std::back_inserter(outputs));
    return outputs;
  });
}

std::future<std::vector<float>> Scorer::read_mean(EvaluateRequest request) const {
  request.readout = Readout::mean_state;
  const auto count = static_cast<float>(request.positions.size());
  std::vector<std::pair<float, std::future<std::vector<float>>>> parts;
  for (std::size_t done = 0; done < request.positions.size();) {
    EvaluateRequest window = window_at(request, done);
    done += window.positions.size();
    const float share = static_cast<float>(window.positions.size()) / count;
    parts.emplace_back(share, model_->evaluator().evaluate(std::move(window)));
  }
  return deferred([parts = std::move(parts)]() mutable {
    std::vector<float> mean;
    for (auto& [share, part] : parts) {
      const std::vector<float> own = part.get();
      mean.resize(own.size());
      for (std::size_t i = 0; i < own.size(); ++i) mean[i] += share * own[i];
    }
    return mean;
  });
}

void Scorer::note_cut(std::size_t tokens, std::string_view dropped, Score& score) const {
  if (std::cmp_less_equal(tokens, limit_)) return;
  score.truncated = true;
  score.reason = fmt::format("The input has {} tokens, and the limit is {}. Left out: {}.", tokens,
                             limit_, dropped);
}

EncoderMarks::EncoderMarks(const Scorer& scorer)
    : start(encoder_mark(scorer, "cls_token", "[CLS]")),
      separator(encoder_mark(scorer, "sep_token", "[SEP]")) {}

void keep_last(std::vector<Token>& tokens, int count) {
  if (std::ssize(tokens) > count) tokens.erase(tokens.begin(), tokens.end() - count);
}

void append(std::vector<Token>& tokens, const std::vector<Token>& more) {
  tokens.insert(tokens.end(), more.begin(), more.end());
}

std::vector<int> all_positions(const std::vector<Token>& tokens) {
  std::vector<int> positions(tokens.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace rollmark
