#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace ubench {

/// ubench/messages/ has the codes of each but the first, and all the sentences.
enum class Topic : std::uint8_t {
  basic,
  no_launch,
  wrong,
  unproved,
  not_run,
  trace_note,
  job_note,
  cause,
  no_variant,
  obstacle
};

/// A value of one topic's enumeration.
struct Code {
  enum Basic : std::uint8_t {
    other,  ///< Known only by its text, as from a file.
    block_side_under_one,
    block_side_over_limit,
    too_many_threads,
    grid_side_over_limit,
    block_has_more_axes,
    block_is_required,
    over_launch_bounds,
    too_many_registers,
    too_much_shared_memory,
    block_does_not_fit,
  };

  constexpr Code(Basic code = other) : number(code) {}
  template <class Enum>
  requires requires(Enum code) { topic_of(code); }
  constexpr Code(Enum code) : topic(topic_of(code)), number(static_cast<std::uint8_t>(code)) {}

  /// It must be of that topic.
  template <class Enum>
  constexpr Enum as() const {
    return static_cast<Enum>(number);
  }

  Topic topic = Topic::basic;
  std::uint8_t number = 0;

  friend auto operator<=>(const Code&, const Code&) = default;
};

/// Something that ubench found: a code and its data. Programs branch on the code, never on the text.
struct Diagnostic {
  /// A list of diagnostics is this one's cause.
  using Datum = std::variant<std::int64_t, double, std::string, std::vector<Diagnostic>>;

  Diagnostic() = default;
  template <class Kind, class... Data>
  requires std::is_convertible_v<Kind, Code> Diagnostic(Kind what, const Data&... given)
      : code(what), data{datum(given)...} {}

  Code code;
  std::vector<Datum> data;

  bool operator==(const Diagnostic& other) const;
  std::partial_ordering operator<=>(const Diagnostic& other) const;

 private:
  template <class T>
  static Datum datum(const T& given) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::int64_t>(given);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<double>(given);
    } else if constexpr (std::is_same_v<T, Diagnostic>) {
      return std::vector{given};
    } else {
      return std::string(given);
    }
  }
};

constexpr bool is_between(Code code, Code first, Code last) { return code >= first && code <= last; }
inline bool gives_wrong_results(const Diagnostic& cause) { return cause.code.topic == Topic::wrong; }
inline bool is_unproven(const Diagnostic& cause) { return cause.code.topic == Topic::unproved; }
inline bool was_not_tried(const Diagnostic& cause) { return cause.code.topic == Topic::not_run; }

}  // namespace ubench
