#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <nlohmann/json.hpp>

#include "commands/data_source.h"
#include "commands/run.h"
#include "commands/score.h"
#include "commands/score_folder.h"
#include "environment/tools/tool_session.h"
#include "native/bindings.h"
#include "native/functions.h"
#include "native/job.h"
#include "native/lifetime.h"
#include "options/options.h"
#include "rollout/names.h"
#include "run_folder/summary_json.h"
#include "session/session.h"

namespace rollmark::python {
namespace {

using Rows = std::optional<std::vector<nb::bytes>>;
using Tensor = nb::ndarray<nb::ro, nb::c_contig>;

std::shared_ptr<const std::vector<std::string>> copy_of(const Rows& rows) {
  if (!rows) return nullptr;
  auto texts = std::make_shared<std::vector<std::string>>(rows->size());
  std::ranges::transform(*rows, texts->begin(), text_in);
  return texts;
}

Json run_result(const Summary& summary) {
  return {{"summary", summary_to_json(summary)}, {"first_failure", summary.first_failure}};
}

Json score_result(const ScoreSummary& summary) {
  const Json figures = {{"rows", summary.rows},
                        {"failed", summary.failed},
                        {"mean_reward", number_or_null(summary.mean_reward)}};
  return {{"summary", figures}, {"first_failure", summary.first_failure}};
}

StoredTensor stored(const std::string& name, const Tensor& tensor) {
  const auto is = [&tensor](nb::dlpack::dtype_code code, int bits) {
    return tensor.dtype().code == static_cast<std::uint8_t>(code) && tensor.dtype().bits == bits;
  };
  StoredTensor result{.file = nullptr,
                      .shape = {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()},
                      .type = "",
                      .memory = static_cast<const std::byte*>(tensor.data())};
  if (tensor.device_type() == nb::device::cuda::value) result.gpu = tensor.device_id();
  if (is(nb::dlpack::dtype_code::Float, 32)) result.type = "F32";
  if (is(nb::dlpack::dtype_code::Float, 16)) result.type = "F16";
  if (is(nb::dlpack::dtype_code::Bfloat, 16)) result.type = "BF16";
  if (result.type.empty())
    fail(ErrorCode::model, "{} is not float32, float16 or bfloat16. Convert it.", name);
  return result;
}

/// One call of the first tool, by itself.
Json call_tool(const Toolbox& toolbox, const Json& request, const std::stop_token& stop) {
  const std::string name = toolbox.names().at(0);
  ToolSession session(toolbox, stop);
  session.open_hosts(Json::object());
  session.create(request["id"], 0, {{name, request["kwargs"]}});
  ToolCall call;
  call.name = name;
  call.arguments = dump_json(request["arguments"]);
  const ToolResult result = session.answer(std::span(&call, 1)).front().result;
  ToolUse use;
  session.finish(use);
  const std::optional<double> final_reward = use.rewards[name];
  return {{"text", result.text},
          {"status", name_of(result.status)},
          {"reward", number_or_null(result.reward)},
          {"final_reward", number_or_null(final_reward)}};
}

/// A Session that a job loads, and that each further job keeps alive.
class SessionHandle {
 public:
  explicit SessionHandle(const Functions& functions)
      : install_(functions.installer()),
        note_(functions.observer().on_note),
        slot_(std::make_shared<Slot>()) {}

  std::unique_ptr<Job> open(const nb::bytes& options, bool writes) const {
    return std::make_unique<Job>([slot = slot_.get(), text = text_in(options), writes,
                                  install = install_, note = note_](const auto&, const auto& stop) {
      RunConfig config = config_from_json(parse_json(text));
      install(config, stop);
      const auto purpose = writes ? Session::Purpose::run : Session::Purpose::score;
      auto session = std::make_shared<Session>(config, purpose, note, stop);
      session->load();
      const std::lock_guard lock(slot->mutex);
      slot->session = std::move(session);
      return "null";
    });
  }

  /// Emits the policy's version, and then the rollouts.
  std::unique_ptr<Job> run(const nb::bytes& options, const Rows& rows) const {
    return start(options, rows, [](auto& session, auto& config, auto& emit, auto& stop) {
      const auto on_start = [&emit](int version) { emit(std::to_string(version)); };
      return dump_json(run_result(run_problems(session, config, {on_start, emit}, stop)));
    });
  }

  std::unique_ptr<Job> score(const nb::bytes& options, const Rows& rows) const {
    return start(options, rows, [](auto& session, auto& config, auto& emit, auto& stop) {
      return dump_json(
          score_result(score_rows(with_some_reward(config), session.rewards(), emit, stop)));
    });
  }

  std::unique_ptr<Job> score_into_folder(const nb::bytes& options, const Rows& rows) const {
    return start(options, rows, [](auto& session, auto& config, auto&, auto& stop) {
      return dump_json(
          run_result(rollmark::score_into_folder(session, with_some_reward(config), stop)));
    });
  }

  std::unique_ptr<Job> answer(const nb::bytes& task) const {
    return start(bytes_of("{}"), {},
                 [text = text_in(task)](auto& session, auto& config, auto&, auto& stop) {
                   return answer_task(text, session, config, stop);
                 });
  }

  std::unique_ptr<Job> call(const nb::bytes& request) const {
    return std::make_unique<Job>(
        [session = session(), text = text_in(request)](const auto&, const auto& stop) {
          return dump_json(call_tool(session->toolbox(), parse_json(text), stop));
        });
  }

  std::unique_ptr<Job> update_weights(const std::vector<std::string>& names,
                                      const std::vector<Tensor>& tensors) const {
    WeightUpdate update;
    for (std::size_t i = 0; i < names.size(); ++i)
      update[names[i]] = stored(names[i], tensors.at(i));
    const auto work = [session = session(), update](const auto&, const auto& stop) {
      return std::to_string(session->update_weights(update, stop));
    };
    return std::make_unique<Job>(work, std::make_shared<std::vector<Tensor>>(tensors));
  }

  std::unique_ptr<Job> release_caches() const {
    return std::make_unique<Job>([session = session()](const auto&, const auto&) {
      session->release_caches();
      return std::string();
    });
  }

  /// -1 for the CPU.
  int gpu() const { return DeviceName(session()->config().device).gpu; }
  int policy_version() const { return session()->policy_version(); }
  std::vector<std::string> logged_scores() const { return session()->logged_scores(); }
  bool skips_rows() const { return session()->skips_rows(); }
  nb::bytes tool_schemas() const { return bytes_of(session()->toolbox().schemas()); }

  void close() const {
    if (!slot_.is_here()) return;
    std::unique_lock lock(slot_->mutex);
    std::shared_ptr<Session> last = std::move(slot_->session);
    lock.unlock();
    without_gil([&last] { last.reset(); });
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<Session> session;
  };
  using Call = std::function<std::string(const Session&, const RunConfig&, const Job::Emit&,
                                         const std::stop_token&)>;

  std::shared_ptr<Session> session() const {
    const std::lock_guard lock(slot_->mutex);
    if (!slot_->session) fail(ErrorCode::usage, "The Runner is closed. Make a new one.");
    return slot_->session;
  }

  std::unique_ptr<Job> start(const nb::bytes& options, const Rows& rows, Call call) const {
    return std::make_unique<Job>([session = session(), text = text_in(options),
                                  rows = copy_of(rows), install = install_,
                                  call = std::move(call)](const auto& emit, const auto& stop) {
      RunConfig config = session->with_options(parse_json(text));
      config.data.rows = rows;
      install(config, stop);
      return call(*session, with_data_at_hand(config, session->note(), stop), emit, stop);
    });
  }

  std::function<void(RunConfig&, const std::stop_token&)> install_;
  ModelSource::Note note_;
  ProcessBound<Slot> slot_;
};

Json fit_result(const FitSummary& summary) {
  return {{"kind", summary.kind},
          {"fitted", summary.fitted},
          {"held_out", summary.held_out},
          {"accuracy", summary.accuracy},
          {"baseline_accuracy", summary.baseline_accuracy},
          {"calibration_error", summary.calibration_error},
          {"brier", summary.brier},
          {"log_loss", summary.log_loss},
          {"auroc_within_problem", number_or_null(summary.auroc_within_problem)},
          {"pooling", summary.pooling}};
}

Json do_command(const std::string& name, const Runner& runner, const std::stop_token& stop) {
  if (name == "label") return run_result(runner.label(stop));
  if (name == "audit") return {{"summary", parse_json(runner.audit(stop).json)}};
  if (name == "fit") return {{"summary", fit_result(runner.fit(stop))}};
  if (name == "export") {
    const auto [rollouts, failed, written, left_out] = runner.export_rollouts(stop);
    return {{"summary",
             {{"rollouts", rollouts},
              {"failed", failed},
              {"written", written},
              {"left_out", left_out}}}};
  }
  const EvalSummary measured = runner.evaluate(stop);
  if (!measured.calibration_failure.empty())
    throw Error(ErrorCode::input, measured.calibration_failure);
  return {{"summary", parse_json(measured.json)}, {"first_failure", measured.first_failure}};
}

/// `run` and `score` are done by the functions' workers.
std::unique_ptr<Job> start_command(const std::string& name, const Functions& functions,
                                   const nb::bytes& options, const Rows& rows) {
  return std::make_unique<Job>([name, text = text_in(options), rows = copy_of(rows),
                                install = functions.installer(), workers = functions.workers(),
                                observer = functions.observer()](const auto& emit,
                                                                 const auto& stop) {
    RunConfig config = config_from_json(parse_json(text));
    config.data.rows = rows;
    install(config, stop);
    const Runner runner(config, observer);
    if (name == "run" || name == "score")
      config = with_data_at_hand(config, observer.on_note, stop);
    if (name == "run") {
      return dump_json(
          run_result(fill_folder(config, Session::Purpose::run, observer, stop, &workers.value())));
    }
    if (name == "score") {
      return dump_json(score_result(
          score_rows(with_some_reward(config), observer, emit, stop, &workers.value())));
    }
    return dump_json(do_command(name, runner, stop));
  });
}

std::unique_ptr<Job> start_comparison(const nb::bytes& a, const nb::bytes& b, bool by_id) {
  return std::make_unique<Job>(
      [a = text_in(a), b = text_in(b), by_id](const auto&, const auto& stop) {
        return compare(a, b, by_id, stop).json;
      });
}

}  // namespace

void bind_running(nb::module_& module) {
  module.def("command", start_command, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("compare", start_comparison);
  nb::class_<SessionHandle>(module, "Session")
      .def(nb::init<const Functions&>())
      .def("open", &SessionHandle::open)
      .def("run", &SessionHandle::run, nb::arg(), nb::arg().none())
      .def("score", &SessionHandle::score, nb::arg(), nb::arg().none())
      .def("score_into_folder", &SessionHandle::score_into_folder, nb::arg(), nb::arg().none())
      .def("answer", &SessionHandle::answer)
      .def("call_tool", &SessionHandle::call)
      .def("update_weights", &SessionHandle::update_weights)
      .def("release_caches", &SessionHandle::release_caches)
      .def("gpu", &SessionHandle::gpu)
      .def("policy_version", &SessionHandle::policy_version)
      .def("logged_scores", &SessionHandle::logged_scores)
      .def("skips_rows", &SessionHandle::skips_rows)
      .def("tool_schemas", &SessionHandle::tool_schemas)
      .def("close", &SessionHandle::close);
}

}  // namespace rollmark::python
