#include "device/cpu/instruction_set.h"

#include <hwy/targets.h>
#include <oneapi/dnnl/dnnl.h>

#include "device/cpu/vector_ops.h"

namespace rollmark::cpu {
namespace {

bool has(dnnl_cpu_isa_t isa) {
  static const auto present = static_cast<unsigned>(dnnl_get_effective_cpu_isa());
  const auto wanted = static_cast<unsigned>(isa);
  return (present & wanted) == wanted;
}

}  // namespace

std::string select_instruction_set() {
  static const std::string name = [] {
    if (!has(dnnl_cpu_isa_avx512_core)) hwy::DisableTargets(HWY_AVX3);
    const std::string vectors = vector_target();
    if (has_amx()) return vectors + " + AMX";
    return has_dot_product(Dtype::bf16) ? vectors + " + bf16" : vectors;
  }();
  return name;
}

// oneDNN asks the system for the permission, and reports AMX only if it was given.
bool has_amx() { return has(dnnl_cpu_isa_avx512_core_amx); }

bool has_dot_product(Dtype dtype) {
  if (dtype == Dtype::int8) return has(dnnl_cpu_isa_avx512_core_vnni);
  return dtype == Dtype::bf16 && has(dnnl_cpu_isa_avx512_core_bf16);
}

Precision best_precision(Dtype weights) {
  if (weights == Dtype::int8 || has_dot_product(weights)) return {weights, weights};
  return {.input = Dtype::f32, .weights = weights};
}

bool int8_is_bounded() {
  return HWY_ARCH_X86 != 0 && !has(dnnl_cpu_isa_avx512_core_vnni) && !has(dnnl_cpu_isa_avx2_vnni);
}

}  // namespace rollmark::cpu
