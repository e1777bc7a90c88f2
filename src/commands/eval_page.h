#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "eval/measure.h"
#include "io/labelled_set.h"

namespace rollmark {

struct NamedMarks {
  std::string name;
  const Marks* marks;
};

/// Where `eval --out` puts its page. Creates the folder, so that a bad name fails before any work.
std::filesystem::path prepare_evaluation_page(const std::filesystem::path& out);

/// `compared` are the rewards whose disagreements the page lists.
void write_evaluation_page(const std::filesystem::path& file, const RunConfig& config,
                           const Json& figures, const LabelledSet& rows,
                           const std::vector<NamedMarks>& compared);

}  // namespace rollmark
