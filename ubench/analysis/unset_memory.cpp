#include <algorithm>
#include <utility>

#include "ubench/analysis/dataflow.hpp"
#include "ubench/analysis/unset_values.hpp"

namespace ubench::ptx {
namespace {

/// Larger frames are not followed byte by byte.
constexpr std::int64_t kMostLocalBytes = 1 << 16;

/// Where a register may point in local memory, whose variables are taken to lie end to end.
struct LocalPointer {
  std::set<std::int64_t> arrays;        ///< Their starts. Empty if it is no such pointer.
  std::optional<std::int64_t> place{};  ///< If it is known.
  bool is_frame = false;                ///< It is the start of a variable.

  friend bool operator==(const LocalPointer&, const LocalPointer&) = default;
};

using ByteFlags = std::vector<bool>;

class LocalMemory {
 public:
  explicit LocalMemory(const KernelInfo& code)
      : info_(&code), code_(&code.function().instructions), pointers_(code.function().registers.size()) {
    for (const Variable& variable : code.function().variables) {
      starts_.push_back(variable.space == StateSpace::local ? std::optional(bytes_) : std::nullopt);
      if (variable.space == StateSpace::local) bounds_.insert(std::exchange(bytes_, bytes_ + variable.bytes));
    }
    bounds_.insert(bytes_);
  }

  bool may_load_unset() {
    if (bytes_ == 0 || bytes_ > kMostLocalBytes) return bytes_ > 0;
    find_pointers();
    const ControlFlow& flow = info_->control_flow();
    bool is_found = false;
    const auto transfer = [&](int block, ByteFlags& set) {
      for (int at = flow.blocks[block].first; at < flow.blocks[block].end; ++at)
        is_found = reads_unset((*code_)[at], set) || is_found;
    };
    solve_dataflow(flow, Direction::forward, set_at_start(), transfer,
                   [](ByteFlags& into, const ByteFlags& from) {
                     const ByteFlags before = into;
                     for (std::size_t byte = 0; byte < into.size(); ++byte)
                       into[byte] = into[byte] && from[byte];
                     return into != before;
                   });
    return is_found;
  }

 private:
  LocalPointer pointer_in(const Operand& operand) const {
    if (operand.is_register()) return pointers_[operand.index];
    if (operand.kind == Operand::Kind::variable && starts_[operand.index])
      return {{*starts_[operand.index]}, *starts_[operand.index] + operand.offset, operand.offset == 0};
    LocalPointer any;
    for (const Operand& item : operand.items) any.arrays.merge(pointer_in(item).arrays);
    return any;
  }

  LocalPointer address_of(const Instruction& access) const {
    LocalPointer address = pointer_in(access.inputs[0].items[0]);
    if (address.place) *address.place += access.inputs[0].offset;
    return address;
  }

  /// nvcc puts a function's arrays in one variable, and makes the address of each by adding to that of the
  /// variable.
  LocalPointer result_of(const Instruction& one) {
    LocalPointer first = one.inputs.empty() ? LocalPointer{} : pointer_in(one.inputs[0]);
    if (one.is({Opcode::mov, Opcode::cvta, Opcode::cvt})) return first;
    if (one.opcode == Opcode::add && one.inputs[1].kind == Operand::Kind::integer && first.place) {
      const std::int64_t place = *first.place + static_cast<std::int32_t>(one.inputs[1].bits);
      const bool starts_array = first.is_frame && one.inputs[0].is_register() &&
                                is_frame_register(one.inputs[0]) && place >= 0 && place < bytes_;
      if (starts_array) bounds_.insert(place);
      return {starts_array ? std::set{place} : first.arrays, place};
    }
    return pointer_in({.kind = Operand::Kind::vector, .items = one.inputs});
  }

  /// It is used for nothing but the addresses of arrays.
  bool is_frame_register(const Operand& frame) const {
    return std::ranges::all_of(info_->def_use().readers[frame.index], [&](int at) {
      const Instruction& one = (*code_)[at];
      return one.opcode == Opcode::cvta ||
             (one.opcode == Opcode::add && one.inputs[1].kind == Operand::Kind::integer);
    });
  }

  /// Returns whether a register's pointer grew.
  bool follow(const Instruction& one) {
    if (one.kind() != OpcodeClass::pure || one.result_type == Type::pred) return false;
    const LocalPointer found = result_of(one);
    bool has_grown = false;
    one.for_each_written([&](int reg) {
      LocalPointer merged = found;
      if (info_->def_use().only_writer(reg) == kNone || !one.results[0].is_register() ||
          !pointers_[reg].arrays.empty()) {
        merged = pointers_[reg] == found ? found : LocalPointer{found.arrays};
        merged.arrays.insert(pointers_[reg].arrays.begin(), pointers_[reg].arrays.end());
      }
      has_grown = std::exchange(pointers_[reg], merged) != merged || has_grown;
    });
    return has_grown;
  }

  void find_pointers() {
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Instruction& one : *code_) has_grown = follow(one) || has_grown;
    }
    has_escaped_ = std::ranges::any_of(*code_, [&](const Instruction& one) {
      return one.is({Opcode::st, Opcode::atom}) && !pointer_in(one.inputs[1]).arrays.empty();
    });
  }

  std::int64_t end_of(std::int64_t array) const {
    return array >= bytes_ ? bytes_ : *bounds_.upper_bound(array);
  }

  /// Arrays that a loop fills and that are indexed only by counters and arguments. Whether a read goes past
  /// what was set is then the same for every thread and all data, and a reference makes no such read.
  ByteFlags filled_by_loops() const {
    const ControlFlow& flow = info_->control_flow();
    std::set<std::int64_t> filled;
    std::set<std::int64_t> indexed_by_data;
    for (int at = 0; const Instruction& one : *code_) {
      const bool is_in_loop = flow.blocks[flow.block_of[at++]].loop != kNone;
      if (!one.is({Opcode::ld, Opcode::st}) || address_of(one).place || !one.inputs[0].items[0].is_register())
        continue;
      if (info_->data_uniformity().of_register[one.inputs[0].items[0].index] != 0) {
        indexed_by_data.merge(address_of(one).arrays);
      } else if (one.opcode == Opcode::st && is_in_loop) {
        filled.merge(address_of(one).arrays);
      }
    }
    ByteFlags set(bytes_);
    for (const std::int64_t array : filled)
      std::fill(set.begin() + array, set.begin() + end_of(array), !indexed_by_data.contains(array));
    return set;
  }

  /// The maths library reduces the argument of a sine in an array, which a loop over the bits of 2/pi fills.
  ByteFlags set_at_start() const {
    const auto names_table = [&](int at) -> Sources {
      const std::vector<Operand>& inputs = (*code_)[at].inputs;
      const bool names = inputs.size() == 1 && inputs[0].kind == Operand::Kind::variable;
      const std::string_view name =
          names ? info_->function().variables[inputs[0].index].name : std::string_view();
      return name == "__cudart_i2opi_f" || name == "__cudart_i2opi_d" ? 1 : 0;
    };
    const auto computes = [&](int at) -> Sources { return (*code_)[at].kind() == OpcodeClass::pure ? 1 : 0; };
    const Uniformity from_table = info_->spread({names_table, computes, false});
    const ControlFlow& flow = info_->control_flow();
    ByteFlags set = filled_by_loops();
    for (const BasicBlock& block : flow.blocks) {
      bool has_read_table = false;
      for (int at = block.first; at < block.end && block.loop != kNone; ++at) {
        const Instruction& one = (*code_)[at];
        if (one.opcode == Opcode::st && has_read_table) {
          for (const std::int64_t array : address_of(one).arrays)
            std::fill(set.begin() + array, set.begin() + end_of(array), true);
          break;
        }
        if (one.opcode == Opcode::ld)
          one.for_each_read(
              [&](int reg) { has_read_table = has_read_table || from_table.of_register[reg] != 0; });
      }
    }
    return set;
  }

  /// Also notes what a store sets.
  bool reads_unset(const Instruction& one, ByteFlags& set) const {
    if (!one.is({Opcode::ld, Opcode::st}) ||
        (one.space != StateSpace::local && one.space != StateSpace::generic))
      return false;
    const LocalPointer address = address_of(one);
    const auto lacks = [&](std::int64_t first, std::int64_t end) {
      return std::find(set.begin() + first, set.begin() + end, false) != set.begin() + end;
    };
    const std::int64_t first = address.place.value_or(-1);
    const bool is_known = first >= 0 && first + one.access_bytes() <= bytes_;
    if (one.opcode == Opcode::st) {
      if (is_known && !one.is_guarded()) std::fill_n(set.begin() + first, one.access_bytes(), true);
      return false;
    }
    if (address.place) return !is_known || lacks(first, first + one.access_bytes());
    if (address.arrays.empty()) return (one.space == StateSpace::local || has_escaped_) && lacks(0, bytes_);
    return std::ranges::any_of(address.arrays,
                               [&](std::int64_t array) { return lacks(array, end_of(array)); });
  }

  const KernelInfo* info_;
  const std::vector<Instruction>* code_;
  std::vector<std::optional<std::int64_t>> starts_;  ///< By variable.
  std::set<std::int64_t> bounds_;                    ///< Of the arrays.
  std::int64_t bytes_ = 0;
  std::vector<LocalPointer> pointers_;  ///< By register.
  bool has_escaped_ = false;            ///< An address is stored, so a pointer that is loaded may be one.
};

}  // namespace

bool may_load_unset_local_memory(const KernelInfo& code) { return LocalMemory(code).may_load_unset(); }

}  // namespace ubench::ptx
