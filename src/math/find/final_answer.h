#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rollmark::math {

struct FinalAnswer {
  std::string text;
  /// Another form in which the response gives the same answer, such as its choice letter.
  /// Usually empty.
  std::string other_form{};
};

/// The last answer that a response commits to. Takes time linear in its length.
std::optional<FinalAnswer> find_final_answer(std::string_view response, bool boxed_only);

/// The answer in a reference: all of it, unless it is a worked solution with a marked answer.
std::string reference_answer(std::string_view reference);

}  // namespace rollmark::math
