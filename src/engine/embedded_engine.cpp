#include "engine/embedded_engine.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/fail.h"
#include "device/devices.h"
#include "engine/drafter.h"
#include "engine/engine_budget.h"
#include "engine/evaluation_job.h"
#include "engine/generation_job.h"
#include "engine/leases.h"
#include "engine/planned_pass.h"
#include "model/network.h"

namespace rollmark {
namespace {

constexpr int most_threads = 1024;
constexpr int most_batch_tokens = 1 << 20;

/// One thread takes requests from the inbox, plans a batch, runs it and samples, over and over.
class EmbeddedEngine final : public DecoderEngine {
 public:
  EmbeddedEngine(const ModelConfig& config, const Checkpoint& checkpoint,
                 const EngineOptions& options, TokenBytes token_bytes, const std::stop_token& stop,
                 std::shared_ptr<Device> device)
      : device_(std::move(device)),
        network_(config, checkpoint, *device_, options.dtype, stop),
        cache_request_{.bytes = options.kv_memory,
                       .page_bytes = network_.page_bytes(),
                       .state_bytes = network_.state_bytes(),
                       .max_context = config.max_context,
                       .is_policy = token_bytes != nullptr},
        usual_budget_{.batch_tokens = DeviceName(options.device).batch_tokens(options.batch_tokens),
                      .cache_pages = cache_pages(cache_request_, device_->free_bytes())},
        budget_(usual_budget_),
        tree_(budget_.cache_pages),
        states_(cache_states(cache_request_, budget_.cache_pages)),
        limits_{.info = {.vocabulary_size = config.vocabulary_size,
                         .max_context = config.max_context,
                         .end_tokens = config.end_tokens},
                .token_bytes = std::move(token_bytes),
                .short_context = config.short_context.value_or(std::numeric_limits<int>::max())},
        samplers_(device_->workers()),
        drafter_(drafter_for(options)),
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

  void release_cache() override {
    const std::lock_guard between_passes(working_);
    start_anew(budget_);
    network_.release_cache();
    has_cache_ = false;
  }

 private:
  /// A recurrent state cannot take a wrong guess back.
  std::optional<Drafter> drafter_for(const EngineOptions& options) const {
    if (options.draft == Drafting::off || !device_->is_batch_invariant() || states_.capacity() > 0)
      return std::nullopt;
    return Drafter();
  }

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
      wait_for_work(closing);
      const std::lock_guard working(working_);
      try {
        take_turn(closing);
      } catch (...) {
        fail_all(std::current_exception());
      }
      retire_finished();
      is_idle_ = jobs_.empty() && !next_;
    }
    const std::lock_guard working(working_);
    take_mail();
    fail_all(std::make_exception_ptr(Error(ErrorCode::cancelled, "the engine was closed")));
  }

  void wait_for_work(const std::stop_token& closing) {
    std::unique_lock lock(mutex_);
    has_mail_.wait(lock, closing, [this] { return !is_idle_ || !inbox_.empty(); });
  }

  void take_mail() {
    std::unique_lock lock(mutex_);
    const Jobs mail = std::exchange(inbox_, {});
    lock.unlock();
    jobs_.insert(jobs_.end(), mail.begin(), mail.end());
    for (const auto& job : mail) leases_.offer_draws(*job);
  }

  /// The first pass takes the cache's memory, in the turn that has measured it.
  void take_turn(const std::stop_token& closing) {
    const auto turn = device_->take_turn();
    take_mail();
    if (!has_cache_ && !jobs_.empty()) {
      usual_budget_.cache_pages = cache_pages(cache_request_, device_->free_bytes());
      start_anew(usual_budget_);
      has_cache_ = true;
    }
    if (is_idle_ && budget_ != usual_budget_ && std::chrono::steady_clock::now() > cramped_until_)
      start_anew(usual_budget_);
    check_in();
    leases_.end_expired(tree_);
    if (next_ || !jobs_.empty()) step(closing);
  }

  void check_in() {
    for (const auto& job : jobs_) job->check_in(std::int64_t{budget_.cache_pages} * page_tokens);
    retire_finished();
  }

  void step(const std::stop_token& closing) {
    std::unique_ptr<PlannedPass> pass = std::move(next_);
    if (!pass) {
      if (drafter_) drafter_->propose(jobs_, tree_, budget_.batch_tokens);
      pass = std::make_unique<PlannedPass>(jobs_, tree_, states_, budget_.batch_tokens, samplers_);
      if (pass->batch().spans.empty())
        fail(ErrorCode::system, "The engine could not advance any request. Please report this.");
      network_.plan(pass->batch(), pass->wanted());
    }
    const auto start = std::chrono::steady_clock::now();
    try {
      network_.submit(pass->batch(), pass->wanted(), closing);
      tree_.commit();
      if (device_->is_asynchronous()) plan_after(*pass);
      network_.collect(*pass);
    } catch (const DeviceFull& full) {
      if (!retreat(full, pass->batch())) throw;
      return;
    }
    pass->finish();
    if (drafter_) drafter_->settle(tree_);
    if (next_) next_->settle(tree_);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const double seconds_each = time.count() / pass->batch().row_count();
    for (const auto& job : jobs_) job->note_pass(seconds_each);
  }

  void plan_after(const PlannedPass& running) {
    take_mail();
    check_in();
    next_ = PlannedPass::after(running, jobs_, tree_, states_, budget_.batch_tokens);
    if (next_) network_.plan(next_->batch(), next_->wanted());
  }

  /// Starts the jobs anew, with a smaller cache or batch. False if there is no smaller one.
  bool retreat(const DeviceFull& full, const Batch& batch) {
    const std::optional<EngineBudget> smaller =
        budget_after(full, batch, budget_, limits_.info.max_context);
    if (!smaller) return false;
    start_anew(*smaller);
    cramped_until_ = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    return true;
  }

  /// After a batch that broke off, the tree lists slots that were never filled.
  void start_anew(EngineBudget budget) {
    for (const auto& job : jobs_) job->restart();
    next_.reset();
    leases_.clear();
    budget_ = budget;
    tree_ = PrefixTree(budget.cache_pages);
    states_ = StateCache(cache_states(cache_request_, budget.cache_pages));
  }

  void retire_finished() {
    std::erase_if(jobs_, [this](const auto& job) {
      if (!job->is_over()) return false;
      leases_.take_over(*job, tree_);
      if (drafter_) drafter_->remember(*job);
      tree_.release(job->path, job->keeps_cache());
      if (job->keeps_cache() || job->lease_end().stop_possible()) states_.keep(job->recurrent);
      states_.release(job->recurrent);
      job->deliver();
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
  CacheRequest cache_request_;
  /// A GPU's cache is sized when work comes, since other models or a trainer may come before.
  bool has_cache_ = false;
  EngineBudget usual_budget_;
  EngineBudget budget_;
  std::chrono::steady_clock::time_point cramped_until_;
  PrefixTree tree_;
  StateCache states_;
  JobLimits limits_;
  std::vector<Sampler> samplers_;
  std::optional<Drafter> drafter_;
  /// Oldest first.
  Jobs jobs_;
  Leases leases_;
  /// Planned while the last pass ran. It must run, since the tree lists its slots.
  std::unique_ptr<PlannedPass> next_;
  /// Guards the members above.
  Turns working_;
  /// Only the engine's thread uses it.
  bool is_idle_ = true;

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
