#pragma once

#include <functional>
#include <string>

#include "remote/protocols/protocol.h"

namespace rollmark {

/// What `--model` names.
struct WantedModel {
  std::string name;
  /// It is a folder, or the source of the tokenizer. Any other name can only be the server's.
  bool has_files;
  /// Its files are those of a LoRA adapter.
  bool is_adapter;
};

/// The value for the protocol's `model_field`, or nothing to send none. Throws if the server would
/// sample another model.
std::string name_on_server(ServerKind kind, const ServerFacts& facts, const WantedModel& wanted,
                           const std::function<void(const std::string&)>& note);

}  // namespace rollmark
