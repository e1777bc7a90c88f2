#include "model/devices.h"

#include "base/machine.h"
#include "device/torch_plugin.h"
#include "model/decoder.h"
#include "model/encoder.h"

namespace rollmark {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : pool_(threads) {}

  std::unique_ptr<DeviceDecoder> load(const DecoderConfig& config, const DecoderTensors& tensors,
                                      Dtype dtype, const std::stop_token& stop) override {
    return std::make_unique<Decoder>(config, tensors, dtype, pool_, stop);
  }

  std::unique_ptr<DeviceEncoder> load(const EncoderConfig& config, const EncoderTensors& tensors,
                                      Dtype dtype, const std::stop_token& stop) override {
    return std::make_unique<Encoder>(config, tensors, dtype, pool_, stop);
  }

  int workers() const override { return pool_.threads(); }

 private:
  cpu::ComputePool pool_;
};

}  // namespace

std::shared_ptr<Device> open_device(const DeviceName& name, int threads) {
  if (name.uses_torch) return open_torch_device(name, threads);
  return std::make_shared<CpuDevice>(threads != 0 ? threads : cores_allowed());
}

}  // namespace rollmark
