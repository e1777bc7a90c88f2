#include "device/devices.h"

#include <iostream>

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
  bool is_batch_invariant() const override { return true; }

 private:
  cpu::ComputePool pool_;
};

}  // namespace

std::shared_ptr<Device> open_device(const DeviceName& name, int threads, const Warn& warn) {
  const Warn print = [](const std::string& text) { std::cerr << text << '\n'; };
  if (name.uses_torch) return open_torch_device(name, threads, warn ? warn : print);
  return std::make_shared<CpuDevice>(threads != 0 ? threads : cores_allowed());
}

}  // namespace rollmark
