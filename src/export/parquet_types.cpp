// Writes Parquet for rows whose columns are the user's own.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.h"
#include "base/strings.h"
#include "export/row_writer.h"
#include "io/spool.h"

namespace rollmark {
namespace {

/// Whether the text of a Parquet schema can spell it.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.find_first_of(" \t\r\n;{}()=,") == std::string_view::npos;
}

/// Learns the one type that holds all values of a column. Failing any other, that is JSON.
class TypeFinder {
 public:
  void add(const Json& value) {
    if (value.is_null()) return;
    (value.is_array() ? has_list_ : has_other_) = true;
    if (!value.is_array()) return add_item(value);
    for (const Json& item : value) add_item(item);
  }

  OutputColumn column(const std::string& name) const {
    OutputColumn found{name, type(), has_list_};
    if (found.type == Type::json) found.is_list = false;
    if (found.type != Type::object) return found;
    for (std::size_t i = 0; i < names_.size(); ++i)
      found.members.push_back(members_[i].column(names_[i]));
    return found;
  }

 private:
  using Type = OutputColumn::Type;

  void add_item(const Json& item) {
    if (item.is_null()) return;
    if (item.is_object()) return add_object(item);
    const bool is_huge = item.is_number_unsigned() && item.get<std::uint64_t>() > INT64_MAX;
    const bool is_decimal =
        is_long_number(item) && dump_json(item).find_first_of(".eE") != std::string::npos;
    if (item.is_array()) {
      types_.insert(Type::json);
    } else if (item.is_boolean()) {
      types_.insert(Type::truth);
    } else if (item.is_number_float() || is_decimal) {
      types_.insert(Type::number);
    } else {
      types_.insert(item.is_number_integer() && !is_huge ? Type::integer : Type::text);
    }
  }

  /// Objects with other keys would each gain nulls, which changes what they say.
  void add_object(const Json& object) {
    const bool is_first = types_.insert(Type::object).second;
    for (const auto& [name, value] : object.items()) {
      if (is_first) names_.push_back(name);
    }
    members_.resize(names_.size());
    const auto has_it = [&object](const auto& name) {
      return object.contains(name) && is_plain_name(name);
    };
    if (names_.empty() || object.size() != names_.size() || !std::ranges::all_of(names_, has_it)) {
      types_.insert(Type::json);
      return;
    }
    for (std::size_t i = 0; i < names_.size(); ++i) members_[i].add(object[names_[i]]);
  }

  Type type() const {
    if ((has_list_ && has_other_) || types_.contains(Type::json)) return Type::json;
    if (types_.size() == 1) return *types_.begin();
    if (types_ == std::set{Type::integer, Type::number}) return Type::number;
    return types_.contains(Type::object) ? Type::json : Type::text;
  }

  std::set<Type> types_;
  bool has_list_ = false;
  bool has_other_ = false;
  std::vector<std::string> names_;
  std::vector<TypeFinder> members_;
};

class ParquetOfAnyRows final : public RowWriter {
 public:
  explicit ParquetOfAnyRows(File& file) : file_(file) {}

  void add(const Json& row) override {
    for (const auto& [name, value] : row.items()) {
      if (!is_plain_name(name)) {
        fail(ErrorCode::input,
             "The column \"{}\" has a space or a sign in its name, which rollmark cannot write to "
             "Parquet. Give an --out that ends in .jsonl.",
             excerpt(name));
      }
      if (!types_.contains(name)) names_.push_back(name);
      types_[name].add(value);
    }
    rows_.add(dump_json(row));
  }

  void finish() override {
    std::vector<OutputColumn> columns;
    columns.reserve(names_.size());
    for (const std::string& name : names_) columns.push_back(types_[name].column(name));
    const std::unique_ptr<RowWriter> writer = write_parquet(file_, columns);
    for (std::size_t i = 0; i < rows_.size(); ++i) writer->add(parse_json(rows_.at(i)));
    writer->finish();
  }

 private:
  File& file_;
  Spool rows_;
  std::vector<std::string> names_;
  std::map<std::string, TypeFinder> types_;
};

}  // namespace

std::unique_ptr<RowWriter> write_parquet(File& file) {
  return std::make_unique<ParquetOfAnyRows>(file);
}

}  // namespace rollmark
