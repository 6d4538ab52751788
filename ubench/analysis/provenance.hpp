#pragma once

// Where values come from: what the host gives the kernel, and which buffer an address lies in.

#include <set>

#include "geometry/variant.hpp"
#include "ubench/analysis/kernel_info.hpp"

namespace ubench::ptx {

/// A register that is loaded from a fixed place in a parameter or in a `__constant__` variable.
struct FieldLoad {
  ArgumentField field;
  int reg = kNone;
};

/// Empty for any other instruction.
std::vector<FieldLoad> fields_loaded(const KernelInfo& code, const Instruction& load);

/// What an address may be an offset from.
struct Bases {
  std::set<ArgumentField> fields{};  ///< Pointers among the parameters.
  bool is_on_chip = false;
  bool is_unknown = false;

  void add(const Bases& more);
  friend bool operator==(const Bases&, const Bases&) = default;
};

/// The code must outlive it.
class PointerProvenance {
 public:
  explicit PointerProvenance(const KernelInfo& code);

  /// Of a load, a store or an atomic.
  Bases of_access(const Instruction& access) const { return bases_of(access.inputs[0].items[0]); }

 private:
  Bases bases_of(const Operand& operand) const;
  Bases result_of(const Instruction& one, int reg) const;

  const KernelInfo* code_;
  std::vector<Bases> bases_;  ///< By register.
};

}  // namespace ubench::ptx
