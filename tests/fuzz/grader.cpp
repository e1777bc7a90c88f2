// The input is a response, a NUL, and a reference.
#include <cstdint>
#include <cstdlib>

#include "math/grader.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rollmark;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string_view response = text.substr(0, text.find('\0'));
  const std::string_view reference = text.substr(std::min(response.size() + 1, size));

  const Score score = verify_math(response, reference);
  if (score.value.has_value() == (score.status == ScoreStatus::error)) std::abort();
  if (score.value == 1.0 && (score.status != ScoreStatus::ok || !score.answer)) std::abort();
  if (!same_answer(reference, reference)) std::abort();
  same_answer(response, reference);
  math::vote_key(response);
  verify_math(response, reference, {.prompt = text});
  return 0;
}
