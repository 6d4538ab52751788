#include "ubench/analysis/kernel_info.hpp"

#include "ubench/base/recent.hpp"

namespace ubench {

KernelInfo::KernelInfo(std::shared_ptr<const PtxModule> module, std::string_view entry,
                       std::string_view source)
    : module_(std::move(module)), function_(ptx::decode(*module_, entry, source)) {}

const ptx::ControlFlow& KernelInfo::control_flow() const {
  return control_flow_.get([&] {
    if (module_) return ptx::ControlFlow(function_);
    std::vector<ptx::Transfer> transfers;
    transfers.reserve(function_.instructions.size());
    for (const ptx::Instruction& one : function_.instructions)
      transfers.push_back(one.opcode == ptx::Opcode::trap ? ptx::Transfer{} : transfer_of(one));
    return ptx::ControlFlow(transfers);
  });
}

const ptx::DefUse& KernelInfo::def_use() const {
  return def_use_.get([&] { return ptx::DefUse(function_); });
}

const ptx::Liveness& KernelInfo::liveness() const {
  return liveness_.get([&] { return ptx::Liveness(function_, control_flow()); });
}

const ptx::Uniformity& KernelInfo::uniformity() const {
  return uniformity_.get([&] { return ptx::Uniformity(function_, control_flow(), def_use(), liveness()); });
}

const ptx::Uniformity& KernelInfo::data_uniformity() const {
  return data_uniformity_.get([&] {
    return spread({.own = [&](int at) { return ptx::own_sources(function_.instructions[at]); },
                   .through_branches = false});
  });
}

ptx::Uniformity KernelInfo::spread(const ptx::Spreading& rules) const {
  return {function_, control_flow(), def_use(), liveness(), rules};
}

std::shared_ptr<const KernelInfo> kernel_info(std::string_view ptx, std::string_view entry,
                                              std::string_view source) {
  static Recent<KernelInfo> recent;
  return recent.get(ptx, entry, [&] {
    return std::make_shared<const KernelInfo>(shared_module(ptx, source), entry, source);
  });
}

}  // namespace ubench
