#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <array>

#include "base/file.h"
#include "base/fingerprint.h"
#include "base/seeds.h"

namespace rollmark {
namespace {

/// `purpose` keeps a stream's children apart from its draws.
std::uint64_t mix(std::uint64_t seed, std::uint64_t purpose, std::uint64_t index) {
  const std::array words{seed, purpose, index};
  return XXH3_64bits(words.data(), sizeof(words));
}

}  // namespace

std::uint64_t problem_seed(std::uint64_t run_seed, std::string_view problem_id) {
  return mix(run_seed, 0, XXH3_64bits(problem_id.data(), problem_id.size()));
}

std::uint64_t child_seed(std::uint64_t parent, std::uint64_t branch) {
  return mix(parent, 1, branch);
}

double uniform_at(std::uint64_t seed, std::uint64_t position) {
  return static_cast<double>(mix(seed, 2, position) >> 11) * 0x1p-53;
}

struct Fingerprint::State {
  XXH3_state_t hash;
};

Fingerprint::Fingerprint() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->hash);
}

Fingerprint::~Fingerprint() = default;

void Fingerprint::add(std::string_view bytes) {
  XXH3_128bits_update(&state_->hash, bytes.data(), bytes.size());
}

void Fingerprint::add_file(const std::filesystem::path& path) {
  File file = File::open(path);
  std::string block(1 << 18, '\0');
  while (const std::size_t size = file.read_some(block)) add({block.data(), size});
}

std::string Fingerprint::text() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  return fmt::format("xxh128:{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace rollmark
