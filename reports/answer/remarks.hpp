#pragma once

// What every printer says of an answer, in words.

#include "ubench/search/answer.hpp"
#include "ubench/tune/plan.hpp"

namespace ubench {

/// Of the shapes that a list names, before it says how many more there are.
inline constexpr std::size_t kListedShapes = 8;

/// The launches that were left out for one reason.
struct Rejection {
  Refusal first;
  std::vector<Shape> shapes{};
  std::string detail{};  ///< Of the first, if its output was wrong.
};

/// Commonest first.
std::vector<Rejection> rejections_of(std::span<const Refusal> refused);
/// On any device.
std::vector<Rejection> rejections_of(const Answer& answer);

/// "cannot launch", "wrong results", "unproven" or "not run".
std::string_view objection_to(const Diagnostic& cause);
/// "measured", "predicted", or "estimated" if the device's model is.
std::string_view provenance_of(const DeviceAnswer& device);
/// The weakest over the devices.
std::string_view provenance_of(const Answer& answer);
std::string_view role_name(const BufferUse& use);

/// The notes, say, of every device. One that does not hold for all starts with the labels of those it holds
/// for.
std::vector<std::string> merged(const Answer& answer, std::vector<Diagnostic> DeviceAnswer::*remarks);
/// About the job itself, and one for each of the user's blocks that is not offered.
std::vector<std::string> warnings_of(const Answer& answer);
std::vector<std::string> warnings_of(const KernelJob& job, const TunePlan& plan);

/// Why a launch is not offered, or else why it loses. It may be empty.
std::string why(const LaunchResult& launch);
/// That, on the device where it does worst.
std::string why(const Answer& answer, const Candidate& row);

/// For the launch line, where a probe's name would not be C++.
Kernel users_kernel(const Answer& answer);

/// How the answer's times were found, and how far they can be trusted.
std::string method_text(const Answer& answer);

}  // namespace ubench
