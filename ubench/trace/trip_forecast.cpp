#include "ubench/trace/trip_forecast.hpp"

#include <algorithm>
#include <cmath>

namespace ubench {
namespace {

ScalarType signed_type(ScalarType type) {
  if (is_float(type)) return type;
  return size_of(type) == 8 ? ScalarType::i64 : size_of(type) == 4 ? ScalarType::i32 : ScalarType::i16;
}

double number_of(std::uint64_t widened) { return static_cast<double>(static_cast<std::int64_t>(widened)); }

/// `a` less `b`, as `type` holds it.
std::uint64_t difference(ScalarType type, std::uint64_t a, std::uint64_t b) {
  return is_float(type) ? encode(type, decode(type, a) - decode(type, b)) : Widen(type)(a - b);
}

/// Whether a counter advanced by the same amount twice. A float's steps may differ by the rounding of
/// `value`.
bool same_step(ScalarType type, std::uint64_t a, std::uint64_t b, std::uint64_t value) {
  if (a == b || !is_float(type)) return a == b;
  const double last_place = std::abs(decode(type, value ^ 1) - decode(type, value));
  return std::abs(decode(type, a) - decode(type, b)) <= 2 * last_place;
}

}  // namespace

TripForecast::TripForecast(const Program& program, const Loop& loop) : program_(&program), loop_(&loop) {
  for (const int index : loop.exit_compares) {
    const Step& step = program.steps[index];
    for (const int input : step.inputs) watched_[input].type = signed_type(step.type);
  }
  for (const int index : loop.carried) {
    const Step& step = program.steps[index];
    watched_[step.results[0]] = {signed_type(step.result_type), true};
  }
}

void TripForecast::observe(const Registers& registers, const Lanes& lanes) {
  for (auto& [number, watched] : watched_) {
    const LaneReader now(registers[number]);
    watched.last.resize(std::max<std::size_t>(watched.last.size(), lanes.back() + 1));
    watched.delta.resize(watched.last.size());
    watched.linear = true;
    for (const std::uint32_t lane : lanes) {
      const std::uint64_t delta = difference(watched.type, now[lane], watched.last[lane]);
      watched.linear = watched.linear && same_step(watched.type, delta, watched.delta[lane], now[lane]);
      watched.delta[lane] = delta;
      watched.last[lane] = now[lane];
    }
  }
  if (++observed_ >= 3) count_trips(lanes);
}

void TripForecast::count_trips(const Lanes& lanes) {
  spare_.assign(lanes.back() + 1, kEndless);
  has_other_exits_ = false;
  for (const int index : loop_->exit_compares) {
    const Step& step = program_->steps[index];
    const auto counts = [&](int input) { return watched_.at(input).linear; };
    if (step.op != Op::compare || step.inputs.size() != 2 || !std::ranges::all_of(step.inputs, counts)) {
      has_other_exits_ = true;
      continue;
    }
    const Watched& a = watched_.at(step.inputs[0]);
    const Watched& b = watched_.at(step.inputs[1]);
    // A counter that runs up from -k to 0 may be tested for equality as plain bits.
    const bool tests_equality = step.outcomes == kEqual || step.outcomes == (kLess | kGreater);
    const auto less = [&, widen = Widen(tests_equality ? signed_type(step.type) : step.type)](
                          std::uint64_t x, std::uint64_t y, bool wraps) {
      if (is_float(step.type)) return decode(step.type, x) - decode(step.type, y);
      return number_of(wraps ? x - y : widen(x) - widen(y));
    };
    for (const std::uint32_t lane : lanes) {
      const double gap = less(b.last[lane], a.last[lane], false);
      const double closing = less(a.delta[lane], b.delta[lane], true);
      // Two trips of margin: the registers may be read a trip before or after they are compared.
      if (closing != 0 && gap / closing > -2)
        spare_[lane] = std::min(
            spare_[lane], static_cast<std::int64_t>(std::clamp(gap / closing - 3, 0.0, number_of(kEndless))));
    }
  }
  most_spare_ = 0;
  for (const std::uint32_t lane : lanes) most_spare_ = std::max(most_spare_, spare_[lane]);
}

void TripForecast::skip(std::int64_t trips, const Lanes& lanes, Registers& registers) {
  if (lanes.empty()) return;
  for (const auto& [number, watched] : watched_) {
    if (!watched.carried || !watched.linear) continue;
    const LaneReader now(registers[number]);
    const LaneValues& delta = watched.delta;
    const ScalarType type = watched.type;
    registers.write(number, lanes, false, [&](std::uint32_t lane) {
      const auto skipped = static_cast<std::uint64_t>(std::min(trips, spare_[lane]));
      if (!is_float(type)) return now[lane] + delta[lane] * skipped;
      return encode(type, decode(type, now[lane]) + decode(type, delta[lane]) * number_of(skipped));
    });
  }
  for (const std::uint32_t lane : lanes) spare_[lane] = std::max<std::int64_t>(spare_[lane] - trips - 1, 0);
}

}  // namespace ubench
