// What this CPU can do, within the limit that ONEDNN_MAX_CPU_ISA sets.
#pragma once

#include <string>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Makes our vector kernels obey the limit too, and names the instructions in use.
std::string select_instruction_set();

/// Whether the CPU has Intel's tile instructions, and the system lets this process use them.
bool has_amx();

/// Whether AVX-512 has the dot product of this type here: of bf16, or VNNI's of int8.
bool has_dot_product(Dtype dtype);

/// The fastest way in which this CPU multiplies by weights of a type.
Precision best_precision(Dtype weights);

/// Whether int8 takes the form of `bounded/`: on x86 without VNNI.
bool int8_is_bounded();

}  // namespace rollmark::cpu
