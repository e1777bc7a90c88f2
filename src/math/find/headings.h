// Markdown headings, which give no answer although "####" may mark one.
#pragma once

#include <string>
#include <string_view>

namespace rollmark::math {

/// Whether a line is a heading in words, such as "### 3. Add the parts". A line that states a
/// value, such as "### Total: 12", is none.
bool is_heading(std::string_view line);

/// With a question in the place of each heading that is only a section's number.
std::string without_section_numbers(std::string_view text);

}  // namespace rollmark::math
