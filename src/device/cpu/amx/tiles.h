// Intel's tile instructions. Use them only where `has_amx()`.
// They are assembly, because GCC 12's intrinsics do not tell the optimiser which memory they read.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "device/cpu/memory.h"

#ifdef __x86_64__
#define ROLLMARK_AMX(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define ROLLMARK_AMX(...) __builtin_trap()
#endif

namespace rollmark::cpu::amx {

/// A full tile has 16 rows of one cache line: 16 sums, or 16 words of two bf16 or four int8.
inline constexpr int tile_side = 16;
inline constexpr std::size_t tile_bytes = std::size_t{tile_side} * cache_line;

/// The shapes of the eight tile registers, as the CPU reads them.
class alignas(cache_line) Shapes {
 public:
  void set(int tile, int rows, int bytes = cache_line) {
    rows_[tile] = static_cast<std::uint8_t>(rows);
    bytes_[tile] = static_cast<std::uint16_t>(bytes);
  }

  /// Gives this thread's tiles these shapes, and zeroes them.
  void apply() const { ROLLMARK_AMX("ldtilecfg (%0)" : : "r"(this)); }

 private:
  [[maybe_unused]] std::array<std::uint8_t, 16> palette_{1};
  std::array<std::uint16_t, 16> bytes_{};
  std::array<std::uint8_t, 16> rows_{};
};

template <int Tile>
void zero() {
  ROLLMARK_AMX("tilezero %%tmm%c0" : : "i"(Tile));
}

template <int Tile>
void load([[maybe_unused]] const void* from, [[maybe_unused]] std::size_t stride = cache_line) {
  ROLLMARK_AMX("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Tile));
}

template <int Tile>
void store([[maybe_unused]] void* to, [[maybe_unused]] std::size_t stride) {
  ROLLMARK_AMX("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(Tile));
}

/// Sums += Left x Right. A row of Right has one word of the depth for each of 16 columns.
template <int Sums, int Left, int Right, bool IsInt8 = false>
void multiply() {
  if constexpr (IsInt8) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
    ROLLMARK_AMX("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Left), "i"(Right));
  } else {
    ROLLMARK_AMX("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(Sums), "i"(Left), "i"(Right));
  }
}

}  // namespace rollmark::cpu::amx
