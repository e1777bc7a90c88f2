#pragma once

#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace rollmark {

using Json = nlohmann::ordered_json;

inline constexpr std::size_t max_json_depth = 100;
inline constexpr std::size_t max_json_keys = 16384;

/// Parses one value within the limits above, or throws an Error. A number that would not be
/// written back as it was keeps its spelling: see `is_long_number`. Python's NaN and Infinity
/// become null.
Json parse_json(std::string_view text);

/// Whether the value is a number kept as its digits. `dump_json` writes those digits back.
bool is_long_number(const Json& value);

/// A finite number, or a text that spells one.
std::optional<double> number_of(const Json& value);

/// The member of this name in any letter case, unless it is null.
const Json* find_member(const Json& object, std::string_view name);

/// The whole number at a JSON pointer, or 0 if none is there.
std::int64_t count_at(const Json& value, const char* pointer);

Json number_or_null(const std::optional<double>& value);

/// One line of JSON. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value);
void append_json(const Json& value, std::string& out);
void append_json_string(std::string_view text, std::string& out);

bool is_utf8(std::string_view text);
[[noreturn]] void refuse_other_encoding();

/// Reads a file that holds one JSON object.
Json read_json_object(const std::filesystem::path& path);

/// Replaces a file with indented JSON.
void write_json_file(const std::filesystem::path& path, const Json& value);

}  // namespace rollmark
