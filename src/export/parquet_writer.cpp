#include <cmath>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/bridge.h"
#include "base/fail.h"
#include "export/row_writer.h"
#include "io/columns.h"

namespace rollmark {
namespace {

using Type = OutputColumn::Type;

constexpr std::size_t group_bytes = 32 << 20;

std::string fields_of(const std::vector<OutputColumn>& columns);

std::string field_of(const OutputColumn& column, std::string_view name) {
  switch (column.type) {
    case Type::text:
      return fmt::format("optional binary {} (STRING);", name);
    case Type::json:
      return fmt::format("optional binary {} (JSON);", name);
    case Type::message:
    case Type::object:
      return fmt::format("optional group {} {{ {} }}", name, fields_of(column.members));
    case Type::integer:
      return fmt::format("optional int64 {};", name);
    case Type::number:
      return fmt::format("optional double {};", name);
    case Type::truth:
      break;
  }
  return fmt::format("optional boolean {};", name);
}

std::string fields_of(const std::vector<OutputColumn>& columns) {
  std::string fields;
  for (const OutputColumn& column : columns) {
    fields += column.is_list
                  ? fmt::format("optional group {} (LIST) {{ repeated group list {{ {} }} }}",
                                column.name, field_of(column, "element"))
                  : field_of(column, column.name);
  }
  return fields;
}

/// The values at the end of one path through the columns, as Parquet flattens them.
class Leaf {
 public:
  using Path = std::vector<const OutputColumn*>;

  explicit Leaf(Path path) : path_(std::move(path)), column_(path_.back()) {}

  void add(const Json& row) { add_member(row, 0, {}); }

  std::size_t bytes() const { return text_bytes_ + definitions_.size() * sizeof(double); }

  /// Valid until the next change.
  RmColumn view() const {
    const auto with = [this](const auto& values) {
      return RmColumn{values.data(), values.size(), definitions_.data(), repetitions_.data(),
                      definitions_.size()};
    };
    if (column_->type == Type::integer) return with(integers_);
    if (column_->type == Type::number) return with(numbers_);
    return column_->type == Type::truth ? with(truths_) : with(views_);
  }

 private:
  struct Levels {
    /// The enclosing parts that are there.
    std::int16_t definition = 0;
    /// The depth of the list that the value continues.
    std::int16_t repetition = 0;
    /// The enclosing lists.
    std::int16_t lists = 0;
  };

  void add_member(const Json& object, std::size_t depth, Levels levels) {
    const auto value = object.find(path_[depth]->name);
    if (value == object.end() || value->is_null()) return add_levels(levels);
    if (!path_[depth]->is_list) return add_item(*value, depth, levels);
    ++levels.definition;
    if (value->empty()) return add_levels(levels);
    ++levels.definition;
    ++levels.lists;
    for (const Json& item : *value) {
      item.is_null() ? add_levels(levels) : add_item(item, depth, levels);
      levels.repetition = levels.lists;
    }
  }

  void add_item(const Json& item, std::size_t depth, Levels levels) {
    ++levels.definition;
    if (depth + 1 < path_.size()) return add_member(item, depth + 1, levels);
    add_levels(levels);
    add_value(item);
  }

  void add_levels(Levels levels) {
    definitions_.push_back(levels.definition);
    repetitions_.push_back(levels.repetition);
  }

  void add_value(const Json& value) {
    if (column_->type == Type::integer) return integers_.push_back(value);
    if (column_->type == Type::number) return numbers_.push_back(number_of(value).value_or(NAN));
    if (column_->type == Type::truth) return truths_.push_back(value == true ? 1 : 0);
    texts_.push_back(column_->type == Type::json ? dump_json(value) : text_of(value));
    views_.push_back(borrowed(texts_.back()));
    text_bytes_ += texts_.back().size();
  }

  Path path_;
  const OutputColumn* column_;
  std::vector<std::int16_t> definitions_;
  std::vector<std::int16_t> repetitions_;
  std::vector<std::int64_t> integers_;
  std::vector<double> numbers_;
  std::vector<std::uint8_t> truths_;
  std::deque<std::string> texts_;
  std::vector<RmText> views_;
  std::size_t text_bytes_ = 0;
};

class Parquet final : public RowWriter {
 public:
  Parquet(const File& file, const std::vector<OutputColumn>& columns)
      : name_(file.name()), columns_(columns) {
    for (OutputColumn& column : columns_) {
      if (column.type == Type::message) column.members = {{"role"}, {"content"}};
    }
    const std::string schema = fmt::format("message rows {{ {} }}", fields_of(columns_));
    RmParquetWriter* writer = nullptr;
    check(call_bridge(rm_parquet_create, file.descriptor(), borrowed(schema), &writer));
    writer_.reset(writer);
  }

  void add(const Json& row) override {
    if (leaves_.empty()) add_leaves(columns_, {});
    std::size_t bytes = 0;
    for (Leaf& leaf : leaves_) {
      leaf.add(row);
      bytes += leaf.bytes();
    }
    if (bytes >= group_bytes) write_group();
  }

  void finish() override {
    if (!leaves_.empty()) write_group();
    check(call_bridge(rm_parquet_finish, writer_.get()));
  }

 private:
  void add_leaves(const std::vector<OutputColumn>& columns, Leaf::Path path) {
    path.emplace_back();
    for (const OutputColumn& column : columns) {
      path.back() = &column;
      if (column.members.empty()) leaves_.emplace_back(path);
      add_leaves(column.members, path);
    }
  }

  void write_group() {
    std::vector<RmColumn> views(leaves_.size());
    std::ranges::transform(leaves_, views.begin(), &Leaf::view);
    check(call_bridge(rm_parquet_write, writer_.get(), views.data(), views.size()));
    leaves_.clear();
  }

  void check(const BridgeReply& reply) const {
    if (reply.status != RM_OK)
      fail(ErrorCode::system, "{}: cannot write it: {}", name_, reply.bytes);
  }

  std::string name_;
  std::vector<OutputColumn> columns_;
  std::vector<Leaf> leaves_;
  std::unique_ptr<RmParquetWriter, void (*)(RmParquetWriter*)> writer_{nullptr,
                                                                       rm_parquet_writer_free};
};

}  // namespace

std::unique_ptr<RowWriter> write_parquet(File& file, const std::vector<OutputColumn>& columns) {
  return std::make_unique<Parquet>(file, columns);
}

}  // namespace rollmark
