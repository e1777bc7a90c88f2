#pragma once

#include "device/torch/tensors.h"

namespace rollmark::libtorch {

std::unique_ptr<DeviceDecoder> load_decoder(const DecoderConfig& config,
                                            const DecoderTensors& tensors, const Place& place,
                                            const std::stop_token& stop);
std::unique_ptr<DeviceEncoder> load_encoder(const EncoderConfig& config,
                                            const EncoderTensors& tensors, const Place& place,
                                            const std::stop_token& stop);

}  // namespace rollmark::libtorch
