#pragma once

#include <filesystem>
#include <memory>

#include "io/formats/format.h"

namespace rollmark {

/// An unfinished run's file still has the groups that a retry or a larger `n` has replaced. Where
/// `file` is such a file, gives a reader that leaves those out. Otherwise gives `rows` back.
std::unique_ptr<FormatReader> with_latest_groups(std::unique_ptr<FormatReader> rows,
                                                 const std::filesystem::path& file);

}  // namespace rollmark
