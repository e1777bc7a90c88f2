#include "engine/embedded_engine.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/fail.h"
#include "base/machine.h"
#include "device/devices.h"
#include "engine/engine_budget.h"
#include "engine/evaluation_job.h"
#include "engine/generation_job.h"
#include "engine/job_outputs.h"
#include "model/network.h"

namespace rollmark {
namespace {

constexpr int most_threads = 1024;
constexpr int most_batch_tokens = 1 << 20;

int cache_pages(const EngineOptions& options, const Device& device, std::size_t page_bytes) {
  std::uint64_t bytes = options.kv_memory;
  if (bytes == 0) {
    // The other half of a GPU is for the passes, and for other models.
    const std::optional<std::uint64_t> free = device.free_bytes();
    bytes = free ? std::max<std::uint64_t>(*free / 2, page_bytes) : memory_allowed() / 4;
  }
  if (bytes < page_bytes) {
    fail(ErrorCode::usage, "--kv-memory is {} bytes, but one page of {} tokens takes {}. Raise it.",
         bytes, page_tokens, page_bytes);
  }
  return static_cast<int>(std::min<std::uint64_t>(bytes / page_bytes, 1 << 26));
}

/// One thread takes requests from the inbox, plans a batch, runs it and samples, over and over.
class EmbeddedEngine final : public DecoderEngine {
 public:
  EmbeddedEngine(const ModelConfig& config, const Checkpoint& checkpoint,
                 const EngineOptions& options, TokenBytes token_bytes, const std::stop_token& stop,
                 std::shared_ptr<Device> device)
      : device_(std::move(device)),
        network_(config, checkpoint, *device_, options.dtype, stop),
        usual_budget_{.batch_tokens = DeviceName(options.device).batch_tokens(options.batch_tokens),
                      .cache_pages = cache_pages(options, *device_, network_.page_bytes())},
        budget_(usual_budget_),
        tree_(budget_.cache_pages),
        limits_{.info = {.vocabulary_size = config.vocabulary_size,
                         .max_context = config.max_context,
                         .end_tokens = config.end_tokens},
                .token_bytes = std::move(token_bytes)},
        samplers_(device_->workers()),
        thread_([this](const std::stop_token& closing) { serve(closing); }) {}

  const EngineInfo& info() const override { return limits_.info; }

  std::vector<std::future<Generation>> generate(std::vector<GenerateRequest> requests) override {
    Jobs jobs;
    std::vector<std::future<Generation>> futures;
    for (GenerateRequest& request : requests) {
      auto job = std::make_unique<GenerationJob>(std::move(request), limits_);
      futures.push_back(job->future());
      jobs.push_back(std::move(job));
    }
    post(std::move(jobs));
    return futures;
  }

  std::future<std::vector<float>> evaluate(EvaluateRequest request) override {
    return submit(std::make_unique<EvaluationJob>(std::move(request), limits_));
  }

  std::future<std::vector<float>> next_logprobs(std::vector<Token> tokens,
                                                std::vector<Token> candidates,
                                                const Caller& caller) override {
    const int last = static_cast<int>(tokens.size()) - 1;
    EvaluateRequest request{.tokens = std::move(tokens), .positions = {last}, .caller = caller};
    return submit(
        std::make_unique<EvaluationJob>(std::move(request), limits_, std::move(candidates)));
  }

  void replace_weights(const ModelConfig& config, const Checkpoint& checkpoint) override {
    const std::lock_guard between_passes(working_);
    start_anew(budget_);
    network_.load(config, checkpoint, {});
  }

 private:
  using Jobs = std::vector<std::unique_ptr<EngineJob>>;

  std::future<std::vector<float>> submit(std::unique_ptr<EvaluationJob> job) {
    auto future = job->future();
    Jobs jobs;
    jobs.push_back(std::move(job));
    post(std::move(jobs));
    return future;
  }

  void post(Jobs jobs) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(jobs, std::back_inserter(inbox_));
    has_mail_.notify_one();
  }

  void serve(const std::stop_token& closing) {
    while (!closing.stop_requested()) {
      const bool was_idle = jobs_.empty();
      wait_for_work(closing);
      const std::lock_guard working(working_);
      take_mail();
      if (was_idle && budget_ != usual_budget_ && std::chrono::steady_clock::now() > cramped_until_)
        start_anew(usual_budget_);
      for (const auto& job : jobs_) job->check_in(std::int64_t{budget_.cache_pages} * page_tokens);
      retire_finished();
      end_leases();
      try {
        if (!jobs_.empty()) step(closing);
      } catch (...) {
        fail_all(std::current_exception());
      }
      retire_finished();
    }
    take_mail();
    fail_all(std::make_exception_ptr(Error(ErrorCode::cancelled, "the engine was closed")));
  }

  void wait_for_work(const std::stop_token& closing) {
    std::unique_lock lock(mutex_);
    has_mail_.wait(lock, closing, [this] { return !jobs_.empty() || !inbox_.empty(); });
  }

  void take_mail() {
    const std::lock_guard lock(mutex_);
    std::ranges::move(inbox_, std::back_inserter(jobs_));
    inbox_.clear();
  }

  void step(const std::stop_token& closing) {
    std::vector<Job*> queue;
    queue.reserve(jobs_.size());
    for (const auto& job : jobs_) queue.push_back(job.get());
    const Plan plan = plan_batch(queue, tree_, budget_.batch_tokens);
    JobOutputs sink(plan, jobs_, samplers_);
    const OutputRequests wanted = sink.wanted();
    const auto turn = device_->take_turn();
    const auto start = std::chrono::steady_clock::now();
    try {
      network_.submit(plan.batch, wanted, sink, closing);
      network_.collect();
    } catch (const DeviceFull& full) {
      if (!retreat(full, plan)) throw;
      return;
    }
    tree_.commit();
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const double seconds_each = time.count() / plan.batch.row_count();
    for (const auto& job : jobs_) job->note_pass(seconds_each);
  }

  /// Starts the jobs anew, with a smaller cache or batch. False if there is no smaller one.
  bool retreat(const DeviceFull& full, const Plan& plan) {
    const std::optional<EngineBudget> smaller =
        budget_after(full, plan.batch, budget_, limits_.info.max_context);
    if (!smaller) return false;
    for (const Reading& reading : plan.logit_readings) --jobs_[reading.job]->reads_done;
    for (const Reading& reading : plan.state_readings) --jobs_[reading.job]->reads_done;
    start_anew(*smaller);
    cramped_until_ = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    return true;
  }

  /// After a batch that broke off, the tree lists slots that were never filled.
  void start_anew(EngineBudget budget) {
    for (const auto& job : jobs_) job->path = {};
    leases_.clear();
    budget_ = budget;
    tree_ = PrefixTree(budget.cache_pages);
  }

  void retire_finished() {
    std::erase_if(jobs_, [this](const auto& job) {
      if (!job->is_over()) return false;
      if (job->lease_end().stop_possible())
        leases_.emplace_back(job->lease_end(), tree_.lease(job->path));
      tree_.release(job->path, job->keeps_cache());
      job->deliver();
      return true;
    });
  }

  void end_leases() {
    std::erase_if(leases_, [this](const auto& entry) {
      const auto& [end, lease] = entry;
      if (!end.stop_requested() && end.stop_possible()) return false;
      tree_.end(lease);
      return true;
    });
  }

  void fail_all(const std::exception_ptr& failure) {
    for (const auto& job : jobs_) {
      job->fail_with(failure);
      job->deliver();
    }
    jobs_.clear();
    start_anew(budget_);
  }

  std::shared_ptr<Device> device_;
  Network network_;
  EngineBudget usual_budget_;
  EngineBudget budget_;
  std::chrono::steady_clock::time_point cramped_until_;
  PrefixTree tree_;
  JobLimits limits_;
  std::vector<Sampler> samplers_;
  /// Oldest first.
  Jobs jobs_;
  std::vector<std::pair<std::stop_token, Lease>> leases_;
  /// Guards the members above.
  std::mutex working_;

  std::mutex mutex_;
  std::condition_variable_any has_mail_;
  Jobs inbox_;

  /// Last, so that it starts after the members above and ends before them.
  std::jthread thread_;
};

}  // namespace

void validate(const EngineOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail(ErrorCode::usage, "--threads is {}, and must be from 1 to {}, or 0 for all cores.",
         options.threads, most_threads);
  }
  if (options.batch_tokens < 0 || options.batch_tokens > most_batch_tokens) {
    fail(ErrorCode::usage, "--batch-tokens is {}, and must be from 1 to {}, or 0 for the device's.",
         options.batch_tokens, most_batch_tokens);
  }
}

std::unique_ptr<DecoderEngine> make_embedded_engine(
    const ModelConfig& config, const Checkpoint& checkpoint, const EngineOptions& options,
    TokenBytes token_bytes, const std::stop_token& stop, std::shared_ptr<Device> device) {
  validate(options);
  if (!device) device = open_device(DeviceName(options.device), options.threads);
  return std::make_unique<EmbeddedEngine>(config, checkpoint, options, std::move(token_bytes), stop,
                                          std::move(device));
}

}  // namespace rollmark
