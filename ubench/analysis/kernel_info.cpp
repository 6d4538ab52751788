#include "ubench/analysis/kernel_info.hpp"

#include "ubench/base/recent.hpp"

namespace ubench {

KernelInfo::KernelInfo(std::shared_ptr<const PtxModule> module, std::string_view entry,
                       std::string_view source)
    : module_(std::move(module)), function_(ptx::decode(*module_, entry, source)) {}

const ptx::ControlFlow& KernelInfo::control_flow() const {
  return control_flow_.get([&] {
    std::vector<ptx::Transfer> transfers;
    transfers.reserve(function_.instructions.size());
    for (const ptx::Instruction& one : function_.instructions) {
      const bool ends = one.ends_thread() && (module_ || one.opcode != ptx::Opcode::trap);
      transfers.push_back({one.targets, one.is_guarded() || !(one.is_branch() || ends), ends});
    }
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
  return uniformity_.get(
      [&] { return spread({.own = [&](int at) { return ptx::own_sources(function_.instructions[at]); }}); });
}

const ptx::Uniformity& KernelInfo::data_uniformity() const {
  return data_uniformity_.get([&] {
    return spread({.own = [&](int at) { return ptx::own_sources(function_.instructions[at]); },
                   .through_branches = false});
  });
}

std::shared_ptr<const KernelInfo> kernel_info(std::string_view ptx, std::string_view entry,
                                              std::string_view source) {
  static Recent<KernelInfo> recent;
  return recent.get(ptx, entry, [&] {
    return std::make_shared<const KernelInfo>(shared_module(ptx, source), entry, source);
  });
}

}  // namespace ubench
