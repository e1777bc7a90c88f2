#include "core/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/file.h"

namespace rollmark {
namespace {

constexpr auto replace_bad_bytes = Json::error_handler_t::replace;

/// Python's spelling: the shortest that reads back the same, and never like an integer.
std::string spell(double number) {
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

/// Builds a value from the parser's events. The library's own builder has no limits, and drops
/// the digits of a long number.
class Builder {
 public:
  Json take() { return std::move(root_); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) { return add(nullptr); }

  bool number_float(double value, const std::string& text) {
    const bool is_exact = text.size() <= 15 && text.find_first_of("eE") == std::string::npos;
    if (is_exact || spell(value) == text) return add(value);
    return add(Json::binary({text.begin(), text.end()}));
  }

  bool start_object(std::size_t /*size*/) { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    if (open_.back()->size() >= max_json_keys) {
      fail(ErrorCode::input, "an object has more than {} keys", max_json_keys);
    }
    member_ = &(*open_.back())[name];
    return true;
  }

  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const Json::exception& error) {
    // The library's text runs "[id] parse error at ...: while parsing ... - cause; last read: ...".
    std::string_view cause = error.what();
    cause = cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 300));
    if (const auto dash = cause.find(" - "); dash != std::string_view::npos) {
      cause.remove_prefix(dash + 3);
    }
    fail(ErrorCode::input, "not valid JSON at byte {} ({})", position, cause);
  }

 private:
  Json& place(Json value) {
    if (open_.empty()) return root_ = std::move(value);
    if (open_.back()->is_array()) return open_.back()->emplace_back(std::move(value));
    return *member_ = std::move(value);
  }

  bool add(Json value) {
    place(std::move(value));
    return true;
  }

  bool open(Json container) {
    if (open_.size() >= max_json_depth) {
      fail(ErrorCode::input, "values are nested more than {} deep", max_json_depth);
    }
    // An ordered object copies its members, whole, each time it grows.
    if (container.is_object()) container.get_ref<Json::object_t&>().reserve(open_.empty() ? 16 : 2);
    open_.push_back(&place(std::move(container)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json root_;
  std::vector<Json*> open_;
  Json* member_ = nullptr;
};

void write_value(const Json& value, std::string& out);

void write_array(const Json& array, std::string& out) {
  out += '[';
  for (const Json& item : array) {
    if (&item != &array.front()) out += ',';
    write_value(item, out);
  }
  out += ']';
}

void write_object(const Json& object, std::string& out) {
  out += '{';
  for (const auto& [key, item] : object.get_ref<const Json::object_t&>()) {
    if (&item != &object.front()) out += ',';
    write_value(key, out);
    out += ':';
    write_value(item, out);
  }
  out += '}';
}

void write_value(const Json& value, std::string& out) {
  if (value.is_array()) {
    write_array(value, out);
  } else if (value.is_object()) {
    write_object(value, out);
  } else if (is_long_number(value)) {
    out.append(value.get_binary().begin(), value.get_binary().end());
  } else if (value.is_number_float() && std::isfinite(value.get<double>())) {
    out += spell(value.get<double>());
  } else {
    out += value.dump(-1, ' ', false, replace_bad_bytes);
  }
}

}  // namespace

Json parse_json(std::string_view text) {
  Builder builder;
  Json::sax_parse(text, &builder);
  return builder.take();
}

bool is_long_number(const Json& value) { return value.is_binary(); }

std::string dump_json(const Json& value) {
  std::string out;
  write_value(value, out);
  return out;
}

Json read_json_object(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  return at_place(path.string(), [&] {
    if (!parse_json(text).is_object()) fail(ErrorCode::input, "it does not hold a JSON object");
    // Settings are used as numbers, so their digits need not be kept.
    return Json::parse(text);
  });
}

void write_json_file(const std::filesystem::path& path, const Json& value) {
  const std::string text = value.dump(2, ' ', false, replace_bad_bytes) + '\n';
  replace_file(path, [&](File& file) { file.append(text); });
}

}  // namespace rollmark
