#include "base/strings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace rollmark {

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view trimmed(std::string_view text, std::string_view dropped) {
  const std::size_t first = text.find_first_not_of(dropped);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(dropped) - first + 1);
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    const bool is_upper = letter >= 'A' && letter <= 'Z';
    letter = static_cast<char>(letter + (is_upper ? 'a' - 'A' : 0));
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  return split(text, std::string_view(&separator, 1));
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + separator.size());
  }
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t start) {
  if (start >= text.size()) return std::string_view::npos;
  // memmem is linear for any input. But it first fills a table, and does not skip to a rare byte.
  const bool starts_common = part.empty() || part[0] == ' ' || (part[0] >= 'a' && part[0] <= 'z');
  if (text.size() - start < 256 || (!starts_common && part.size() < 16))
    return text.find(part, start);
  const void* found = memmem(text.data() + start, text.size() - start, part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = find_text(text, from); at != std::string_view::npos; at = find_text(text, from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string with_newlines(std::string_view text) { return replaced(text, "\\n", "\n"); }

std::optional<bool> parse_truth(std::string_view text) {
  const std::string word = lowered(trimmed(text));
  if (word == "true" || word == "1" || word == "yes") return true;
  if (word == "false" || word == "0" || word == "no") return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  static const std::map<std::string, double> units{
      {"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},     {"tb", 1e12},
      {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"k", 0x1p10},
      {"m", 0x1p20},   {"g", 0x1p30},   {"t", 0x1p40}};
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto unit = units.find(lowered(trimmed(text.substr(digits))));
  const double count = parse_number<double>(text.substr(0, digits)).value_or(0);
  const double bytes = unit == units.end() ? 0 : count * unit->second;
  if (bytes < 1 || bytes > 0x1p60) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::size_t count_characters(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_character);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t substitution = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({substitution, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

std::string printable(std::string text, std::string_view kept) {
  const auto is_control = [kept](char byte) {
    return ((byte >= 0 && byte < ' ') || byte == 127) && kept.find(byte) == std::string_view::npos;
  };
  std::ranges::replace_if(text, is_control, ' ');
  return text;
}

std::string excerpt(std::string_view text, std::size_t size) {
  if (text.size() <= size) return std::string(text);
  while (size > 0 && continues_character(text[size])) --size;
  return std::string(text.substr(0, size)) + "...";
}

}  // namespace rollmark
