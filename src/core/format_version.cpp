#include "core/format_version.h"

#include "core/fail.h"

namespace rollmark {

void refuse_newer_format(const Json& stored, int newest_known) {
  const std::int64_t version = count_at(stored, "/format_version");
  if (version <= newest_known) return;
  fail(ErrorCode::input,
       "its format_version is {}, and this release reads up to {}. Update rollmark.", version,
       newest_known);
}

}  // namespace rollmark
