#pragma once

// A stand-in for the CUDA runtime and the driver, in one library that is found under both names.
// Kernels run in the interpreter, so real programs can be run under `ubench capture` and `ubench apply` with
// no GPU. It behaves as the real ones are documented or were seen to, which is no proof that they do.
//
// MOCK_CUDA may hold these words:
//   other_ptx         machine code was made from PTX that the program does not hold
//   small_blocks      a launch of over 256 threads a block is refused
//   late_loads_fail   no module loads after a launch, where a real one could wait for ever
//   streams_stay_busy a stream is never found idle
//   events_stay_busy  no event is found done, and each wait for one is printed
//   logs_launches     each is printed, with the last byte of its parameters
//   runs_nothing      kernels take time, and leave memory as it is
// MOCK_CUDA_CODE names a folder with the PTX of cubins, under their hashes.

#include <cuda.h>

#include <map>
#include <mutex>
#include <set>

#include "ubench/capture/capture.hpp"
#include "ubench/ptx/module.hpp"

namespace ubench::mock {

bool behaves(std::string_view word);

struct Module;

/// A CUfunction and a CUkernel both point to one, and each is refused where the other is wanted.
struct Function {
  Module* module = nullptr;
  const PtxFunction* code = nullptr;
  bool is_kernel = false;
  std::map<int, int> attributes{};

  std::vector<Bytes> copy_parameters(void** parameters, void** extra) const;
  std::size_t offset_of(std::size_t parameter) const;
};

struct Module {
  explicit Module(const void* image);

  Function* function(const std::string& name, bool is_kernel);

  std::string ptx;
  int architecture = 0;
  PtxModule parsed;
  std::map<std::pair<std::string, bool>, Function> functions;
  std::map<std::string, MemoryBlock> variables;
};

struct QueuedLaunch {
  const Function* function = nullptr;
  LaunchShape shape;
  std::vector<Bytes> parameters;
};

/// Its memory is the host's, and all work is done at once.
struct Machine {
  std::uint64_t allocate(std::size_t bytes);
  CUresult run(const QueuedLaunch& launch);

  std::recursive_mutex mutex;
  std::map<std::uint64_t, std::int64_t> allocations;
  std::set<std::uint64_t> graph_allocations;      ///< To read one outside its graph is a fault.
  std::map<std::string, std::string> linked_ptx;  ///< By the cubin's hash.
  double clock_us = 0;
  CUresult failure = CUDA_SUCCESS;  ///< It sticks, as an illegal address does.
};

Machine& machine();

template <class T>
T* at_address(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace ubench::mock
