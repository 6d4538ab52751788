#include "ubench/analysis/store_pattern.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "ubench/analysis/provenance.hpp"

namespace ubench::ptx {
namespace {

class StoreFinder {
 public:
  explicit StoreFinder(const KernelInfo& code)
      : info_(&code), code_(&code.function().instructions), provenance_(code) {}

  std::optional<StorePattern> pattern() {
    for (int at = 0; at < std::ssize(*code_); ++at) {
      if (!add_access(at)) return std::nullopt;
    }
    for (const auto& [field, stores] : stores_) {
      const auto is_stored = [&, &stores = stores](int load) {
        return std::ranges::any_of(stores, [&](int store) { return have_one_address(load, store); });
      };
      if (!std::ranges::all_of(loads_[field], is_stored)) return std::nullopt;
      found_.written.insert(field);
      const Instruction& first = (*code_)[stores.front()];
      if (stores.size() > 1 || !loads_[field].empty() || is_in_loop(stores.front()) ||
          first.opcode != Opcode::st)
        found_.is_free_of_order = false;
    }
    return found_;
  }

 private:
  const Instruction* writer_of(const Operand& operand) const {
    const int writer = operand.is_register() ? info_->def_use().only_writer(operand.index) : kNone;
    return writer == kNone || (*code_)[writer].is_guarded() ? nullptr : &(*code_)[writer];
  }

  bool is_in_loop(int at) const {
    const ControlFlow& flow = info_->control_flow();
    return flow.is_irreducible || flow.blocks[flow.block_of[at]].loop != kNone;
  }

  /// False if it could reach anything.
  bool add_access(int at) {
    using enum OpcodeClass;
    const Instruction& one = (*code_)[at];
    const bool is_access = one.kind() == load || one.kind() == store || one.kind() == atomic;
    if (!one.is_understood || one.kind() == async_copy || one.kind() == surface_write ||
        one.kind() == texture_read || one.is({Opcode::call, Opcode::wmma_load, Opcode::wmma_store}))
      return false;
    if (!is_access || (one.space != StateSpace::global && one.space != StateSpace::generic)) return true;
    const Bases bases = provenance_.of_access(one);
    if (one.has(Modifier::nc)) {
      found_.read_only.insert(bases.fields.begin(), bases.fields.end());
      if (bases.is_unknown || bases.fields.empty()) found_.is_free_of_order = false;
      return true;
    }
    if (bases.is_unknown || bases.fields.empty()) return !bases.is_unknown && bases.is_on_chip;
    bool returns = false;
    one.for_each_written([&](int reg) { returns = returns || !info_->def_use().readers[reg].empty(); });
    for (const ArgumentField& field : bases.fields) {
      found_.accessed.insert(field);
      (one.kind() == load ? loads_ : stores_)[field].push_back(at);
    }
    return one.kind() != atomic || !returns;
  }

  /// For values that a thread computes once.
  bool are_equal(const Operand& one, const Operand& other, int depth) const {
    if (!one.is_register() || !other.is_register())
      return one == other && !any_leaf({one}, std::mem_fn(&Operand::is_register));
    const Instruction* own = writer_of(one);
    const Instruction* theirs = writer_of(other);
    if (own == nullptr || theirs == nullptr || is_in_loop(static_cast<int>(own - code_->data())))
      return false;
    if (one == other) return true;
    const bool is_repeatable = own->kind() == OpcodeClass::pure
                                   ? !own->reads_carry()
                                   : own->opcode == Opcode::ld && own->space == StateSpace::param;
    return depth > 0 && is_repeatable && own->spelling == theirs->spelling &&
           own->results == std::vector{one} && theirs->results == std::vector{other} &&
           std::ranges::equal(own->inputs, theirs->inputs,
                              [&](const Operand& a, const Operand& b) { return are_equal(a, b, depth - 1); });
  }

  bool have_one_address(int load, int store) const {
    constexpr int kMostDepth = 8;
    const Instruction& reading = (*code_)[load];
    const Instruction& writing = (*code_)[store];
    const Operand& base = reading.inputs[0].items[0];
    if (writing.opcode != Opcode::st || reading.inputs[0].offset != writing.inputs[0].offset ||
        reading.access_bytes() != writing.access_bytes())
      return false;
    if (are_equal(base, writing.inputs[0].items[0], kMostDepth)) return true;
    const std::vector<int>& block_of = info_->control_flow().block_of;
    return base.is_register() && base == writing.inputs[0].items[0] && block_of[load] == block_of[store] &&
           std::ranges::none_of(info_->def_use().writers[base.index], [&](int at) {
             return std::min(load, store) <= at && at < std::max(load, store);
           });
  }

  const KernelInfo* info_;
  const std::vector<Instruction>* code_;
  PointerProvenance provenance_;
  std::map<ArgumentField, std::vector<int>> loads_;
  std::map<ArgumentField, std::vector<int>> stores_;  ///< With the atomics.
  StorePattern found_;
};

}  // namespace

std::optional<StorePattern> find_store_pattern(const KernelInfo& code) { return StoreFinder(code).pattern(); }

}  // namespace ubench::ptx
