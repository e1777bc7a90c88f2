#include "base/bridge.h"
#include "base/fail.h"
#include "io/formats/format.h"

namespace rollmark {
namespace {

std::string checked(BridgeReply reply) {
  if (reply.status != RM_OK) {
    fail(ErrorCode::input, "not readable as Parquet ({}). Copy or write the file again.",
         reply.bytes);
  }
  return std::move(reply.bytes);
}

/// Parquet is read from its end, which a pipe does not allow.
File seekable(File file, std::string_view head) {
  if (file.size() > 0) return file;
  File copy = File::temporary();
  copy.append(head);
  std::string block(1 << 16, '\0');
  while (const std::size_t size = file.read_some(block)) copy.append({block.data(), size});
  return copy;
}

class Parquet final : public FormatReader {
 public:
  explicit Parquet(const File& file) {
    RmParquet* rows = nullptr;
    checked(call_bridge(rm_parquet_open, file.descriptor(), &rows));
    rows_.reset(rows);
  }

  bool next(std::string& json) override {
    ++number_;
    json = checked(call_bridge(rm_parquet_next, rows_.get()));
    if (json.size() > max_row_bytes) refuse_long_row();
    return !json.empty();
  }

  const char* unit() const override { return "row"; }

 private:
  std::unique_ptr<RmParquet, void (*)(RmParquet*)> rows_{nullptr, rm_parquet_free};
};

}  // namespace

std::unique_ptr<FormatReader> read_parquet(File file, std::string_view head) {
  return std::make_unique<Parquet>(seekable(std::move(file), head));
}

}  // namespace rollmark
