#pragma once

// What tests read from the output of `ubench capture`, which they run with the real library in real
// processes.

#include <cstring>

#include "test/capture/programs.hpp"
#include "ubench/capture/capture_file.hpp"

namespace ubench::test {

inline std::vector<int> captured_launches(const Json& kernel) {
  std::vector<int> numbers;
  for (const Json& capture : kernel["captures"]) numbers.push_back(capture["launch"]);
  return numbers;
}

inline Capture last_capture(const Workplace& shell, const Json& kernel) {
  REQUIRE(!kernel["captures"].empty());
  return load_capture(shell.path() / kernel["captures"].back()["file"].get<std::string>());
}

/// The float that a pointer among the parameters leads to.
inline float float_behind(const Capture& capture, std::size_t parameter, int element) {
  std::uint64_t address = 0;
  std::memcpy(&address, capture.parameters.at(parameter).data(), sizeof address);
  const MemoryBlock& block = capture.memory.at(block_at(capture.memory, address).value());
  float number = 0;
  std::memcpy(&number, &block.given_bytes()[address - block.address + element * sizeof number],
              sizeof number);
  return number;
}

}  // namespace ubench::test
