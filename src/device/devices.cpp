#include "device/devices.h"

#include "base/machine.h"
#include "device/cpu/blocks.h"
#include "device/torch_plugin.h"

namespace rollmark {
namespace {

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : pool_(threads) {}

  std::unique_ptr<Blocks> open(const ModelShape& shape, Dtype dtype) override {
    return cpu::open_blocks(shape, dtype, pool_);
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
