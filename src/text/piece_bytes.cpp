#include "text/piece_bytes.h"

#include <nlohmann/json.hpp>

#include "base/strings.h"

namespace rollmark {
namespace {

/// Byte-level vocabularies write the printable Latin-1 bytes as themselves, and the other 68 in
/// order from U+0100: first 0 to 32, then 127 to 160, then 173.
char byte_of(int code_point) {
  if (code_point < 0x100) return static_cast<char>(code_point);
  const int rank = code_point - 0x100;
  if (rank <= 32) return static_cast<char>(rank);
  return static_cast<char>(rank <= 66 ? rank + 94 : 173);
}

std::string from_byte_level(std::string_view piece) {
  std::string bytes;
  for (std::size_t i = 0; i < piece.size(); ++i) {
    int code_point = static_cast<unsigned char>(piece[i]);
    if (code_point >= 0xC0 && i + 1 < piece.size()) {
      code_point = ((code_point & 0x1F) << 6) | (piece[++i] & 0x3F);
    }
    bytes += byte_of(code_point);
  }
  return bytes;
}

}  // namespace

PieceBytes::PieceBytes(const Json& decoder) {
  if (decoder.is_object()) add_step(decoder);
}

void PieceBytes::add_step(const Json& step) {
  const std::string type = step.value("type", "");
  if (type == "Sequence") {
    for (const Json& inner : step["decoders"]) add_step(inner);
  } else if (type == "ByteLevel") {
    byte_level_ = true;
  } else if (type == "ByteFallback") {
    byte_fallback_ = true;
  } else if (type == "Metaspace") {
    replacements_.emplace_back(step["replacement"], " ");
  } else if (type == "Replace" && !step["pattern"].value("String", "").empty()) {
    replacements_.emplace_back(step["pattern"]["String"], step["content"]);
  }
}

std::string PieceBytes::operator()(std::string piece) const {
  if (byte_level_) return from_byte_level(piece);
  if (byte_fallback_ && piece.size() == 6 && piece.starts_with("<0x") && piece.ends_with('>')) {
    if (const auto byte = parse_number<int>(piece.substr(3, 2), 16)) {
      return {static_cast<char>(*byte)};
    }
  }
  for (const auto& [from, to] : replacements_) piece = replaced(piece, from, to);
  return piece;
}

}  // namespace rollmark
