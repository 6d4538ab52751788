#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ubench/sweep/sweep.hpp"

// What the workloads share: how they get their shapes, and how those are judged.

namespace ubench::workloads {

/// The block to launch a kernel with. It is called from several threads at once.
using ShapeChooser = std::function<Shape(const Kernel&)>;

/// Told each stage's name, and the fraction of the run that is done.
using Progress = std::function<void(std::string_view, double)>;

/// Maps progress from 0 to 1 onto the range from `first` to `last`.
Progress part_of(const Progress& progress, double first, double last);

/// What a workload needs to run on the current GPU.
struct GpuSetting {
  DeviceInfo device;
  ShapeChooser choose;
  double sweep_s = 0;  ///< A kernel is swept exhaustively if that is expected to take no longer.
};

/// A kernel that is correct at any block shape, and gives one thread to each point of its extent.
struct ShapeFreeKernel {
  KernelHandle handle = nullptr;
  std::string function;  ///< Its name in the PTX.
  Kernel kernel;         ///< Without PTX and compiled resources, until `describe` adds them.
};

/// The kernel as the model takes it. It needs a GPU.
Kernel describe(const ShapeFreeKernel& source);

/// The chooser's block for each kernel. It is asked once about kernels that are equal.
std::vector<Shape> choose_shapes(const ShapeChooser& choose, std::span<const Kernel> kernels);

/// One kernel at one size, under the three blocks that a programmer might end up with.
struct ShapeStudy {
  std::string kernel;
  Extent extent;
  Timing usual;
  Timing recommended;
  std::optional<Timing> best;  ///< Of all the legal shapes.
  int legal_shapes = 0;
  std::string best_missing_reason;
  std::vector<std::string> disturbances;
  KernelSweep sweep;  ///< It has timings only if there is a best.

  /// A shape's speed as a fraction of the best's.
  std::optional<double> fraction_of_best(const Timing& timing) const {
    return best ? std::optional(best->time_us() / timing.time_us()) : std::nullopt;
  }
};

ShapeStudy study_shapes(Bench& bench, const Kernel& kernel, Shape recommended, const GpuSetting& gpu);

/// Up to kFullSamples times, in µs, of work that the GPU's default stream does, or that the caller's thread
/// does.
std::vector<double> sample_on_gpu(const std::function<void()>& enqueue);
std::vector<double> sample_on_host(const std::function<void()>& work);

/// The rate at which `amount` is done in the median time. Nothing if there are no samples.
std::optional<double> per_second(double amount, const std::vector<double>& samples_us);

/// The wall time of one call, averaged over `calls`.
double wall_time_us(const std::function<void()>& work, int calls = 1);

}  // namespace ubench::workloads
