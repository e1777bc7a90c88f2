#include "loading/served_model.h"

#include "base/fail.h"
#include "loading/stored_model.h"
#include "remote/capabilities.h"
#include "remote/remote_head.h"
#include "remote/server_probe.h"

namespace rollmark {

ServedModel::ServedModel(const ModelSource& source, Tokenizer tokenizer,
                         const ServerOptions& server, HeadScope scope,
                         const ModelSource::Note& note)
    : info_(read_identity(source.name(), source.folder())),
      tokenizer_(std::move(tokenizer)),
      kind_(server.kind.value()),
      scope_(scope),
      options_(pool_options(server, {"key_env", "timeout"}, note)) {
  info_.is_served = true;
  info_.hidden_size = scope == HeadScope::sequence ? 1 : 2;
  info_.max_context = read_outline(source.folder()).max_context.value_or(unknown_size);
}

void ServedModel::connect(const std::stop_token& stop) {
  if (head_) return;
  const auto encode = [words = tokenizer_](const auto& text) { return words.encode(text); };
  const ServerProbe probe(protocol_of(kind_), head_route(scope_), options_, {encode}, stop);
  // A text that is too long for the server fails by itself.
  head_ = make_remote_head(kind_, scope_, probe.pool_options(/*context=*/0));
}

void ServedModel::refuse() const {
  fail(ErrorCode::usage, "this needs the weights of {}. Remove server=.", info_.name);
}

}  // namespace rollmark
