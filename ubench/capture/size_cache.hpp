#pragma once

// Code for sizes that recur under `apply`, and that the plan lacks. The library in the program asks for it,
// the `apply` command assembles it meanwhile, and it is kept for later runs. They share nothing but a folder.

#include "ubench/capture/plan_file.hpp"

namespace ubench {

/// One entry's part of that folder. Files that cannot be read or written count as absent.
class SizeCache {
 public:
  SizeCache(const std::filesystem::path& folder, const PlanEntry& entry);

  std::vector<SizedCode> all() const;
  std::optional<SizedCode> find(const Specialisation& sizes) const;
  void ask_for(const Specialisation& sizes) const;

  /// One that was asked for, which no other process then gets.
  std::optional<Specialisation> take_request() const;
  void keep(const SizedCode& code) const;

 private:
  std::filesystem::path file_for(const Specialisation& sizes, std::string_view extension) const;
  std::vector<std::filesystem::path> files(std::string_view extension) const;

  std::filesystem::path folder_;
};

}  // namespace ubench
