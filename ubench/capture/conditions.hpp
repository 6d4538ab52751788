#pragma once

// A plan's conditions are the assumptions of its proofs. This checks them against one launch.

#include "ubench/capture/capture.hpp"
#include "ubench/kernel/verdict.hpp"

namespace ubench {

using Conditions = std::vector<Assumption>;

/// Up to but not including `end`.
struct AddressRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

/// The program's memory at the time of a launch. An answer is empty if it is not known for certain.
class ProgramState {
 public:
  virtual ~ProgramState() = default;

  virtual std::optional<AddressRange> variable_place(const std::string& symbol) = 0;
  /// As the launch will find it. Empty if that is not known.
  virtual std::span<const std::byte> constant(const std::string& symbol) = 0;
  /// The allocation that a pointer belongs to. For one that lies just outside, those that it may belong to.
  virtual std::optional<AddressRange> allocation_of(std::uint64_t pointer) = 0;
  virtual bool is_readable(AddressRange range) = 0;
  /// Whether some memory has two addresses, so that no comparison of addresses rules out an overlap.
  virtual bool has_aliases() { return false; }
};

/// A capture's launch. The capture must outlive this object.
class CapturedState : public ProgramState {
 public:
  explicit CapturedState(const Capture& capture) : capture_(&capture) {}

  std::optional<AddressRange> variable_place(const std::string& symbol) override;
  std::span<const std::byte> constant(const std::string& symbol) override;
  std::optional<AddressRange> allocation_of(std::uint64_t pointer) override;
  bool is_readable(AddressRange range) override;

 private:
  const Capture* capture_;
};

struct UnmetCondition {
  std::size_t number = 0;
  bool lacks_constant = false;  ///< It may hold, but a variable's value was not known.
};

/// `parameters` are as `cuLaunchKernel` takes them, and the conditions must `fit` them.
std::optional<UnmetCondition> first_unmet(const Conditions& conditions, const void* const* parameters,
                                          ProgramState& state);
/// The same for copies of the parameters, which need not fit.
bool are_met(const Conditions& conditions, std::span<const Bytes> parameters, ProgramState& state);
bool fit(const Conditions& conditions, std::span<const std::size_t> parameter_sizes);

/// That each has its value.
Conditions conditions_of(const Specialisation& known);
/// With this launch's values and grid in place of its own. Nothing if one is not known.
std::optional<Specialisation> specialised_to(Specialisation like, const Grid& kernel_grid,
                                             const void* const* parameters, ProgramState& state);
std::optional<Specialisation> specialised_to(const Specialisation& like, const Grid& kernel_grid,
                                             std::span<const Bytes> parameters, ProgramState& state);

std::vector<ArgumentField> fields_of(const Assumption& condition);
/// Whether the values of the parameters alone decide it.
bool is_about_parameters(const Assumption& condition);

/// As a plan holds them. docs/reference.md describes each.
Json conditions_json(const Conditions& conditions);
Conditions read_conditions(const Field& field);

}  // namespace ubench
