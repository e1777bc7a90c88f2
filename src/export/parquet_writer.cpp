#include <deque>
#include <nlohmann/json.hpp>

#include "base/bridge.h"
#include "base/fail.h"
#include "export/row_writer.h"

namespace rollmark {
namespace {

using Type = OutputColumn::Type;

constexpr std::size_t group_bytes = 32 << 20;

std::string field_of(Type type, std::string_view name) {
  switch (type) {
    case Type::text:
      return fmt::format("optional binary {} (STRING);", name);
    case Type::json:
      return fmt::format("optional binary {} (JSON);", name);
    case Type::message:
      return fmt::format("optional group {} {{ {} {} }}", name, field_of(Type::text, "role"),
                         field_of(Type::text, "content"));
    case Type::integer:
      return fmt::format("optional int64 {};", name);
    case Type::number:
      return fmt::format("optional double {};", name);
    case Type::truth:
      break;
  }
  return fmt::format("optional boolean {};", name);
}

std::string schema_of(const std::vector<OutputColumn>& columns) {
  std::string fields;
  for (const auto& [name, type, is_list] : columns) {
    fields += is_list ? fmt::format("optional group {} (LIST) {{ repeated group list {{ {} }} }}",
                                    name, field_of(type, "element"))
                      : field_of(type, name);
  }
  return fmt::format("message rows {{ {} }}", fields);
}

/// A column's values, or one member's of each of its messages, as Parquet flattens them. A level of
/// definition counts the enclosing parts that are there, and one of repetition continues a list.
class Leaf {
 public:
  Leaf(const OutputColumn& column, const char* member) : column_(&column), member_(member) {}

  void add(const Json& row) {
    const Json& value = row.at(column_->name);
    if (!column_->is_list || value.is_null()) return add_item(value, 0, false);
    if (value.empty()) add_item(nullptr, 1, false);
    for (const Json& item : value) add_item(item, 2, &item != &value.front());
  }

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
  void add_item(const Json& item, int depth, bool continues) {
    const bool is_member = member_ != nullptr && !item.is_null();
    const Json& value = is_member ? item.at(member_) : item;
    definitions_.push_back(
        static_cast<std::int16_t>(depth + (is_member ? 1 : 0) + (value.is_null() ? 0 : 1)));
    repetitions_.push_back(continues ? 1 : 0);
    if (!value.is_null()) add_value(value);
  }

  void add_value(const Json& value) {
    if (column_->type == Type::integer) return integers_.push_back(value);
    if (column_->type == Type::number) return numbers_.push_back(value);
    if (column_->type == Type::truth) return truths_.push_back(value == true ? 1 : 0);
    texts_.push_back(column_->type == Type::json ? dump_json(value) : value.get<std::string>());
    views_.push_back(borrowed(texts_.back()));
    text_bytes_ += texts_.back().size();
  }

  const OutputColumn* column_;
  const char* member_;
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
    RmParquetWriter* writer = nullptr;
    check(call_bridge(rm_parquet_create, file.descriptor(), borrowed(schema_of(columns)), &writer));
    writer_.reset(writer);
  }

  void add(const Json& row) override {
    if (leaves_.empty()) start_group();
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
  void start_group() {
    for (const OutputColumn& column : columns_) {
      if (column.type == Type::message) leaves_.emplace_back(column, "role");
      leaves_.emplace_back(column, column.type == Type::message ? "content" : nullptr);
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
