#include "agent/completion.h"

#include <cmath>
#include <numeric>

#include "agent/response.h"
#include "base/fail.h"
#include "base/seeds.h"
#include "base/workers.h"
#include "rollout/sampling.h"

namespace rollmark::agent {
namespace {

using server::Answer;
using server::Refusal;

constexpr auto stream_interval = std::chrono::milliseconds(20);
/// No vocabulary has longer tokens, so a longer text cannot fit, and need not be encoded.
constexpr std::size_t most_token_bytes = 256;

/// What the engine's threads report of a choice while it is sampled.
struct Progress {
  std::mutex mutex;
  std::vector<Token> ids;
  Alternatives alternatives;
};

struct Choice {
  std::size_t prompt;
  std::uint64_t seed;
  std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  std::future<Generation> generation{};
  /// What the stream has had.
  Reply sent{};
};

std::vector<std::pair<Token, float>> likeliest(std::span<const float> logits, int count) {
  std::vector<Token> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto end = ids.begin() + std::min<std::ptrdiff_t>(count, std::ssize(ids));
  std::ranges::partial_sort(ids, end, std::greater(), [logits](Token id) { return logits[id]; });
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - logits[ids[0]]);
  std::vector<std::pair<Token, float>> top;
  for (const Token id : std::span(ids.begin(), end))
    top.emplace_back(id, logits[id] - logits[ids[0]] - std::log(sum));
  return top;
}

[[noreturn]] void refuse_long_prompt(std::size_t size, const char* unit, int max_context) {
  throw Refusal(
      400,
      fmt::format(
          "The prompt has {} {}, and this model's maximum context length is {} tokens. Shorten it.",
          size, unit, max_context),
      "context_length_exceeded", "messages");
}

void check_against(const AgentSession& session, Request& request) {
  const Model& model = session.model;
  int& max_tokens = request.sampling.max_tokens;
  if (max_tokens > model.sampling.max_tokens && !session.is_rollout) {
    throw Refusal(
        400,
        fmt::format("max_tokens may be at most {}. Start the server with a higher --max-tokens.",
                    model.sampling.max_tokens),
        "invalid_value", "max_tokens");
  }
  max_tokens = std::min(max_tokens, model.sampling.max_tokens);
  if (!model.is_embedded && !request.sampling.processors.empty())
    throw Refusal(400, "logit_bias needs the embedded engine.", "unsupported_parameter",
                  "logit_bias");
  if (request.top_logprobs > 0 &&
      (!model.is_embedded || model.sampling.logprobs != LogprobKind::raw)) {
    throw Refusal(400,
                  "Alternatives to the sampled tokens need the embedded engine, and raw "
                  "log-probabilities. Ask for 0.",
                  "unsupported_parameter", "top_logprobs");
  }
  for (const Prompt& prompt : request.prompts) {
    std::size_t bytes = prompt.text.size();
    for (const Message& message : prompt.messages)
      bytes += message.content.size() + message.other_fields.size();
    if (bytes > most_token_bytes * model.max_context)
      refuse_long_prompt(bytes, "bytes", model.max_context);
    for (const Token id : prompt.ids)
      check_token(id, model.engine.info().vocabulary_size, "prompt");
  }
}

/// What `whole` has beyond `sent`.
Reply beyond(const Reply& sent, Reply whole) {
  whole.content.erase(0, sent.content.size());
  whole.reasoning.erase(0, sent.reasoning.size());
  return whole;
}

class Completion {
 public:
  /// Throws for all that is wrong with the request, before any event is sent.
  Completion(Request request, std::shared_ptr<AgentSession> session, std::shared_ptr<void> held)
      : session_(std::move(session)),
        held_(std::move(held)),
        request_(std::move(request)),
        format_(model().formats.with(request_.tools, request_.template_variables)),
        writer_(request_, format_->chat.tokenizer(),
                request_.model.empty() ? model().name : request_.model) {
    check_against(*session_, request_);
    for (Prompt& prompt : request_.prompts) add_prompt(prompt);
  }

  /// Gives the whole response, or with `send` makes its events.
  std::string run(const Answer::Send* send, const std::stop_token& outer) {
    InnerStop stop(outer);
    const std::stop_callback on_closing(session_->closing.get_token(),
                                        [&stop] { stop.request_stop(); });
    try {
      start(stop.get_token());
      // Clients need the choices to begin in their order.
      for (std::size_t i = 0; send != nullptr && i < choices_.size(); ++i)
        (*send)(dump_json(writer_.with(Json::array({writer_.delta(i, {}, /*is_first=*/true)}))));
      return finish(send);
    } catch (const std::exception& error) {
      stop.request_stop();
      if (dynamic_cast<const JobFailure*>(&error) != nullptr)
        session_->on_job_failure(std::current_exception());
      throw;
    }
  }

 private:
  const Model& model() const { return session_->model; }

  void add_prompt(Prompt& prompt) {
    if (model().system && !prompt.messages.empty() && prompt.messages[0].role != "system")
      prompt.messages.insert(prompt.messages.begin(), {"system", *model().system});
    auto [placement, ids] = session_->recording.place(prompt, format_);
    if (std::cmp_greater_equal(ids.size(), model().max_context))
      refuse_long_prompt(ids.size(), "tokens", model().max_context);
    const std::uint64_t own = child_seed(session_->stream, placement.stream);
    const bool takes_seed = request_.seed && !session_->is_rollout;
    for (int number = 0; number < request_.n; ++number)
      choices_.push_back({.prompt = prompts_.size(),
                          .seed = child_seed(takes_seed ? *request_.seed : own, number)});
    placement.request = placements_.empty() ? placement.number : placements_[0].request;
    placements_.push_back(std::move(placement));
    prompts_.push_back(std::move(ids));
  }

  GenerateRequest request_for(const Choice& choice, const std::stop_token& stop) const {
    GenerateRequest made{.prompt = prompts_[choice.prompt],
                         .sampling = request_.sampling,
                         .seed = choice.seed,
                         .stop = stop,
                         .keep_until = model().keep_until,
                         .group = session_->stream};
    SamplingOptions& sampling = made.sampling;
    sampling.max_tokens =
        std::min(sampling.max_tokens, model().max_context - static_cast<int>(made.prompt.size()));
    if (!sampling.ignore_eos)
      std::ranges::copy(format_->end_tokens, std::back_inserter(sampling.stop_ids));
    const auto note_alternatives = [progress = choice.progress, count = request_.top_logprobs](
                                       auto generated, auto logits) {
      const std::lock_guard lock(progress->mutex);
      progress->alternatives.resize(generated.size());
      progress->alternatives.push_back(likeliest(logits, count));
    };
    if (request_.top_logprobs > 0)
      sampling.processors.insert(sampling.processors.begin(), note_alternatives);
    // Text that may turn out to be a call, or a channel's header, is sent once the turn is whole.
    if (!request_.streams || format_->turns.takes_turns_apart()) return made;
    if (!session_->model.is_embedded) return made;
    made.on_token = [progress = choice.progress](Token id) {
      const std::lock_guard lock(progress->mutex);
      progress->ids.push_back(id);
    };
    return made;
  }

  void start(const std::stop_token& stop) {
    std::vector<GenerateRequest> batch;
    batch.reserve(choices_.size());
    for (const Choice& choice : choices_) batch.push_back(request_for(choice, stop));
    auto futures = model().engine.generate(std::move(batch));
    for (std::size_t i = 0; i < futures.size(); ++i) choices_[i].generation = std::move(futures[i]);
  }

  void send_progress(const Answer::Send& send) {
    for (std::size_t i = 0; i < choices_.size(); ++i) {
      Choice& choice = choices_[i];
      std::unique_lock lock(choice.progress->mutex);
      const std::vector<Token> ids = choice.progress->ids;
      lock.unlock();
      if (ids.empty()) continue;
      const Reply so_far = settled_part(
          read_reply(*format_, request_, prompts_[choice.prompt], ids, false), request_);
      const Reply more = beyond(choice.sent, so_far);
      if (more.content.empty() && more.reasoning.empty()) continue;
      send(dump_json(writer_.with(Json::array({writer_.delta(i, more, false)}))));
      choice.sent.content += more.content;
      choice.sent.reasoning += more.reasoning;
    }
  }

  SampledTurn await(Choice& choice, const Answer::Send* send) {
    while (send != nullptr &&
           choice.generation.wait_for(stream_interval) == std::future_status::timeout)
      send_progress(*send);
    Generation generation = choice.generation.get();
    const bool is_cut = generation.finish_reason == FinishReason::length;
    Reply reply =
        read_reply(*format_, request_, prompts_[choice.prompt], generation.segment.ids, is_cut);
    // The strictest templates want nine letters or digits, and agents want no id twice.
    std::uint64_t id = child_seed(choice.seed, placements_[choice.prompt].stream);
    for (ToolCall& call : reply.calls) call.id = fmt::format("c{:08x}", ++id & UINT32_MAX);
    return {std::move(generation), std::move(reply)};
  }

  /// The turns are recorded before the client has them whole, so that its next request finds them.
  std::string finish(const Answer::Send* send) {
    std::vector<std::vector<SampledTurn>> turns(prompts_.size());
    Json answers = Json::array();
    std::int64_t sampled = 0;
    for (Choice& choice : choices_) turns[choice.prompt].push_back(await(choice, send));
    for (const Choice& choice : choices_) {
      const auto& [generation, reply] = turns[choice.prompt][answers.size() % request_.n];
      sampled += std::ssize(generation.segment.ids);
      answers.push_back(writer_.choice(answers.size(), beyond(choice.sent, reply), generation,
                                       choice.progress->alternatives, send == nullptr));
      if (request_.wants_ids) answers.back()["prompt_token_ids"] = prompts_[choice.prompt];
    }
    for (std::size_t i = 0; i < prompts_.size(); ++i)
      session_->recording.add(std::move(placements_[i]), std::move(turns[i]));
    session_->model.on_sampled(sampled);
    return send == nullptr ? response_with(std::move(answers), sampled)
                           : send_endings(answers, sampled, *send);
  }

  std::string response_with(Json answers, std::int64_t sampled) const {
    Json response = writer_.with(std::move(answers));
    std::int64_t prompt_tokens = 0;
    for (const std::vector<Token>& prompt : prompts_) prompt_tokens += std::ssize(prompt);
    response["usage"] = usage_to_json(prompt_tokens, sampled);
    if (request_.wants_ids && request_.api == Api::chat) response["prompt_token_ids"] = prompts_[0];
    return dump_json(response);
  }

  std::string send_endings(const Json& answers, std::int64_t sampled,
                           const Answer::Send& send) const {
    for (const Json& answer : answers) send(dump_json(writer_.with(Json::array({answer}))));
    if (request_.streams_usage) send(response_with(Json::array(), sampled));
    return "";
  }

  std::shared_ptr<AgentSession> session_;
  std::shared_ptr<void> held_;
  Request request_;
  std::shared_ptr<const Format> format_;
  ResponseWriter writer_;
  std::vector<Placement> placements_;
  std::vector<std::vector<Token>> prompts_;
  std::vector<Choice> choices_;
};

}  // namespace

Answer complete(Request request, const std::shared_ptr<AgentSession>& session,
                const std::stop_token& stop, std::shared_ptr<void> held) {
  const bool streams = request.streams;
  const auto completion =
      std::make_shared<Completion>(std::move(request), session, std::move(held));
  if (!streams) return {completion->run(nullptr, stop)};
  return {.body = "", .events = [completion](const auto& send, const auto& watch) {
            completion->run(&send, watch);
          }};
}

Answer list_models(const std::string& name, int max_context) {
  const Json model = {{"id", name},
                      {"object", "model"},
                      {"created", 0},
                      {"owned_by", "rollmark"},
                      {"max_model_len", max_context}};
  return {dump_json({{"object", "list"}, {"data", Json::array({model})}})};
}

}  // namespace rollmark::agent
