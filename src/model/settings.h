#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "base/fail.h"
#include "base/json.h"
#include "base/strings.h"

namespace rollmark {

inline constexpr int most_positions = 1 << 30;

/// Typed access to an object of a model's config. A null value counts as absent.
class Settings {
 public:
  explicit Settings(Json object) : object_(std::move(object)) {}

  bool has(const char* key) const { return object_.contains(key) && !object_[key].is_null(); }
  bool is_null(const char* key) const { return object_.contains(key) && object_[key].is_null(); }

  const Json& all() const { return object_; }

  /// With these values for the keys that it lacks. A null stays.
  Settings with_defaults(const Json& defaults) const {
    Json all = object_;
    for (const auto& [key, value] : defaults.items()) all.emplace(key, Json(value));
    return Settings(std::move(all));
  }

  /// With these values in place of its own.
  Settings with(const Json& changes) const { return Settings(changes).with_defaults(object_); }

  /// Refuses any other value of the key.
  template <typename Value>
  void require(const char* key, const Value& value) const {
    if (get(key, value) != value) refuse(key);
  }

  template <typename Value>
  Value get(const char* key) const {
    if (!has(key)) fail(ErrorCode::model, "it lacks \"{}\". Save the model again.", key);
    try {
      return object_[key].get<Value>();
    } catch (const Json::exception&) {
      refuse(key);
    }
  }

  template <typename Value>
  Value get(const char* key, Value fallback) const {
    return has(key) ? get<Value>(key) : std::move(fallback);
  }

  /// A count, from 1 to `most`.
  int size(const char* key, int most) const {
    const auto value = get<double>(key);
    if (value < 1 || value > most || value != static_cast<int>(value)) refuse(key);
    return static_cast<int>(value);
  }

  int size(const char* key, int most, int fallback) const {
    return has(key) ? size(key, most) : fallback;
  }

  double positive(const char* key, double fallback) const {
    if (has(key) && get<double>(key) <= 0) refuse(key);
    return get(key, fallback);
  }

  [[noreturn]] void refuse(const char* key) const {
    fail(ErrorCode::model,
         "\"{}\" is {}, which is not supported. Correct it, or use a model that "
         "docs/reference/models.md "
         "lists.",
         key, excerpt(dump_json(object_.value(key, Json()))));
  }

 private:
  Json object_;
};

}  // namespace rollmark
