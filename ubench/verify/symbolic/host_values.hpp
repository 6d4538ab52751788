#pragma once

#include <set>

#include "ubench/kernel/memory_image.hpp"
#include "ubench/kernel/verdict.hpp"
#include "ubench/ptx/function.hpp"
#include "ubench/verify/symbolic/terms.hpp"

namespace ubench::symbolic {

/// An integer that the host gives, and its value in the job.
struct Scalar {
  ArgumentField field;
  Wide given = 0;
};

/// What an address points into.
struct Storage {
  ptx::StateSpace space = ptx::StateSpace::global;
  ArgumentField pointer{};  ///< For global, constant and parameter memory.
  std::string name{};
  std::optional<std::size_t> allocation{};  ///< Of the job, for a pointer.
  ByteRange allocated{};                    ///< From the pointer on. Empty for dynamic shared memory.
  bool is_per_block = false;                ///< The job sizes it by the launch.
};

using SizeRanges = std::map<ArgumentField, Range>;

/// The symbols for a kernel's arguments and variables. The terms and the function must outlive it.
class HostValues {
 public:
  /// An integer may have any value, unless it is among the `sizes`, or its argument is among those that
  /// `follow_launch`: then it is the constant in the image.
  HostValues(Terms& terms, const ptx::Function& function, MemoryImage image,
             std::set<std::size_t> follow_launch, SizeRanges sizes);

  /// The address of a variable or a parameter.
  Term address_of(const ptx::Operand& named);
  /// What parameter or constant memory holds.
  Term read(const Storage& holder, Term offset, int bytes);

  /// The symbol that the address is an offset from, if there is exactly one.
  std::optional<Term> base_of(Term address) const;
  const Storage& storage(Term base) const { return storage_.at(base); }
  const std::map<Term, Scalar>& scalars() const { return scalars_; }
  bool has_buffer_per_block() const {
    return std::ranges::any_of(image_.allocations,
                               [&](const Allocation& one) { return follow_launch_.contains(one.argument); });
  }
  bool is_seen_by_texture(const Storage& storage) const;
  /// What the symbols that were handed out take for granted.
  const std::set<Assumption>& assumptions() const { return assumptions_; }

 private:
  std::string name_of(const ArgumentField& field);
  Term pointer(const ArgumentField& field, const Relocation& target);
  Term scalar(const ArgumentField& field, Wide given);
  Wide initial_value(const ArgumentField& field) const;

  Terms* terms_;
  const ptx::Function* function_;
  MemoryImage image_;
  std::set<std::size_t> follow_launch_;
  SizeRanges sizes_;
  std::map<Term, Storage> storage_;
  std::map<std::string, std::size_t> contents_;  ///< By variable, a hash of its initial values.
  std::map<Term, Scalar> scalars_;
  std::set<Assumption> assumptions_;
};

}  // namespace ubench::symbolic
