#include "text/chat_template.h"

#include "core/bridge.h"

namespace rollmark {

ChatTemplate::ChatTemplate(std::string_view source) {
  RmTemplate* compiled = nullptr;
  call_bridge(rm_template_new, borrowed(source), &compiled).value(ErrorCode::model);
  compiled_.reset(compiled, rm_template_free);
}

std::string ChatTemplate::render(const Json& variables, std::string_view now) const {
  return call_bridge(rm_template_render, compiled_.get(), borrowed(dump_json(variables)),
                     borrowed(now))
      .value(ErrorCode::input);
}

}  // namespace rollmark
