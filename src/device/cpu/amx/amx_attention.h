// The two products of attention_kernels.h, for a cache that `is_paired`.
#pragma once

#include "device/cpu/attention_kernels.h"

namespace rollmark::cpu::amx {

void score_pages(const KvShape& shape, HeadPages keys, QueryRows queries, Rows scores);
void mix_pages(const KvShape& shape, HeadPages values, QueryRows weights, Rows sums);

}  // namespace rollmark::cpu::amx
