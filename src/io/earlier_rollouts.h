#pragma once

#include <filesystem>
#include <memory>

#include "io/formats/format.h"

namespace rollmark {

/// Where `file` holds the rollouts of a run of `reward_version` 1, gives a reader that adds each
/// row's `final_response`. Otherwise gives `rows` back.
std::unique_ptr<FormatReader> with_final_responses(std::unique_ptr<FormatReader> rows,
                                                   const std::filesystem::path& file);

}  // namespace rollmark
