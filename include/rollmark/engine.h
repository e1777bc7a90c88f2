#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "rollmark/sampling.h"
#include "rollmark/sequence.h"

namespace rollmark {

/// An engine gives `stop` or `length`. The others are a rollout's: it reached the limit on turns
/// with a call pending, its environment ended it, or it reached that limit with a reply pending.
enum class FinishReason { stop, length, error, tool_calls, done, max_turns };

struct GenerateRequest {
  std::vector<Token> prompt;
  SamplingOptions sampling{};
  /// Names the random stream. Equal requests give equal results, so give each sample its own.
  std::uint64_t seed = 0;
  /// Whether a later request may continue this one. If not, its pages are reused before the
  /// cache takes more memory.
  bool keep_cached = true;
  /// Cancels the request, whose future then throws an Error with the code `cancelled`.
  std::stop_token stop{};
  /// Keeps its pages, even without `keep_cached`, until this is stopped or its source is gone.
  /// Until then, later requests with this token and the same prompt may reuse its draws.
  std::stop_token keep_until{};
  /// Equal for the requests of one problem, which then go to one server.
  std::uint64_t group = 0;
  /// Its number within that group. A server's seeds are short, and this keeps them apart.
  std::optional<int> sample{};
  /// Called with each id as it is sampled, or once a server has replied. It must not wait.
  std::function<void(Token)> on_token{};
};

struct Generation {
  /// What was sampled, with the token that ended it.
  Segment segment;
  FinishReason finish_reason = FinishReason::stop;
  /// Tokens that the model ran for this request. A shared token counts for one request only.
  std::int64_t computed_tokens = 0;
};

struct EngineInfo {
  int vocabulary_size = 0;
  /// The most tokens, prompt plus response, in one sequence.
  int max_context = 0;
  std::vector<Token> end_tokens;
};

/// Token ids in, token ids and log-probabilities out. Thread-safe.
/// Destroying an engine cancels the requests that it still holds. It does not survive a fork.
/// Only rollmark derives from it, since later releases add functions.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual const EngineInfo& info() const = 0;

  /// Queues the requests together and returns at once. A request that fails, for any reason,
  /// throws from its own future and leaves the others as they are.
  virtual std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) = 0;
};

/// How weights are held. `int8` is quantised at load, and keeps its cache in bf16.
enum class Dtype { f32, bf16, f16, int8 };

/// Whether spare room in a pass checks guesses of the next tokens. It never changes a result, so
/// `automatic` drafts only on the device `cpu`.
enum class Drafting { automatic, off };

struct EngineOptions {
  /// A name on the Hugging Face hub, or a folder.
  std::string model;
  /// Where the tokenizer and the chat template come from. Empty: from the model.
  std::string tokenizer{};
  /// Unset: the checkpoint's.
  std::optional<Dtype> dtype{};
  /// 0: the cores that the process may use.
  int threads = 0;
  /// The most tokens in one pass through the model. 0: 256, or 4,096 on a GPU.
  int batch_tokens = 0;
  /// Bytes for keys and values. 0: a quarter of the memory allowed, or half of what a GPU has free
  /// at the first request. The CPU takes them as needed, and a GPU all at once.
  std::uint64_t kv_memory = 0;
  /// `cpu`, `cuda`, `cuda:N` or `torch:cpu`. A Runner takes `RunConfig::device` instead.
  std::string device = "cpu";
  Drafting draft = Drafting::automatic;
};

/// Loads a model, downloading it if need be, into the embedded engine.
std::unique_ptr<Engine> load_engine(const EngineOptions& options, std::stop_token stop = {});

}  // namespace rollmark
