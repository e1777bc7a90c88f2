#include "rollout/format_version.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "rollmark/runner.h"

namespace rollmark {

int reward_version_of(const Json& manifest) { return manifest.value("reward_version", 1); }

void refuse_newer_format(const Json& stored, int newest_known) {
  const std::int64_t version = count_at(stored, "/format_version");
  if (version <= newest_known) return;
  fail(ErrorCode::input,
       "its format_version is {}, and this release reads up to {}. Update rollmark.", version,
       newest_known);
}

const char* version() { return ROLLMARK_VERSION; }

}  // namespace rollmark
