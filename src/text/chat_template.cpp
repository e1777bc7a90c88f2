#include "text/chat_template.h"

#include <atomic>
#include <mutex>

#include "base/bridge.h"
#include "base/fail.h"

namespace rollmark {

/// Renderings that outgrow their trial take turns. Otherwise every thread of a job would spend the
/// whole of the limits on a template that runs away.
struct ChatTemplate::LargeRenderings {
  std::mutex turn;
  std::atomic<int> failures = 0;
  std::string cause;
};

ChatTemplate::ChatTemplate(std::string_view source) : large_(std::make_shared<LargeRenderings>()) {
  RmTemplate* compiled = nullptr;
  call_bridge(rm_template_new, borrowed(source), &compiled).value(ErrorCode::model);
  compiled_.reset(compiled, rm_template_free);
}

std::string ChatTemplate::render(const Json& variables, std::string_view now) const {
  const std::string text = dump_json(variables);
  const auto attempt = [&](bool is_trial) {
    return call_bridge(rm_template_render, compiled_.get(), borrowed(text), borrowed(now),
                       is_trial);
  };
  const int earlier_failures = large_->failures;
  BridgeReply reply = attempt(/*is_trial=*/true);
  if (reply.status != RM_OVER_LIMIT) return std::move(reply).value(ErrorCode::input);

  const std::lock_guard lock(large_->turn);
  if (large_->failures == earlier_failures) {
    reply = attempt(/*is_trial=*/false);
    if (reply.status != RM_OVER_LIMIT) return std::move(reply).value(ErrorCode::input);
    large_->cause = reply.bytes;
    ++large_->failures;
  }
  throw JobFailure(ErrorCode::model, fmt::format("The chat template was stopped, because {}. Give "
                                                 "a working template with --chat-template.",
                                                 large_->cause));
}

}  // namespace rollmark
