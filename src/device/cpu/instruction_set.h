// What this CPU can do, within the limit that ONEDNN_MAX_CPU_ISA sets.
#pragma once

#include <string>

#include "device/cpu/matmul.h"

namespace rollmark::cpu {

/// Makes our vector kernels obey the limit too, and names the instructions in use.
std::string select_instruction_set();

/// Whether the CPU has Intel's tile instructions, and the system lets this process use them.
bool has_amx();

/// The fastest way in which this CPU multiplies by weights of a type.
Precision best_precision(Dtype weights);

/// The largest size of a quantised number for which this CPU's products are exact.
int int8_limit();

}  // namespace rollmark::cpu
