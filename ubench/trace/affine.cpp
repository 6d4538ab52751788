#include "ubench/trace/affine.hpp"

#include <cmath>

#include "ubench/trace/arithmetic.hpp"

namespace ubench {
namespace {

/// A value at the first thread of the first block, and its slopes: by block along x, y and z, then by thread.
struct Affine {
  double first = 0;
  std::array<double, 6> slopes{};
  bool is_exact = false;      ///< Otherwise something unknown is added to it.
  bool follows_grid = false;  ///< It is made of `gridDim`, and so is no bound that another launch must cover.

  bool is_constant() const { return is_exact && !moves(); }
  bool moves() const { return slopes != std::array<double, 6>{}; }

  Affine times(double factor) const {
    Affine scaled{first * factor, slopes, is_exact};
    for (double& slope : scaled.slopes) slope *= factor;
    return scaled;
  }

  Affine plus(const Affine& other) const {
    Affine total{first + other.first, slopes, is_exact && other.is_exact};
    for (std::size_t at = 0; at < slopes.size(); ++at) total.slopes[at] += other.slopes[at];
    return total;
  }

  friend bool operator==(const Affine&, const Affine&) = default;
};

double signed_value(ScalarType type, std::uint64_t bits) {
  const int unused = 64 - 8 * size_of(type);
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

class AffinePass {
 public:
  AffinePass(const Program& program, Shape block, const Grid& grid, std::int64_t columns)
      : program_(&program),
        columns_(static_cast<double>(columns)),
        held_(program.registers),
        bits_(program.registers, 1) {
    for (int axis = 0; axis < 3; ++axis) {
      held_[kBlockIndex + axis].is_exact = held_[kThreadIndex + axis].is_exact = true;
      held_[kBlockIndex + axis].slopes[axis] = held_[kThreadIndex + axis].slopes[3 + axis] = 1;
      set_constant(kBlockSize + axis, block[axis]);
      set_constant(kGridSize + axis, grid[axis]);
      held_[kGridSize + axis].follows_grid = true;
    }
    if (columns > 0) held_[kBlockIndex].slopes[1] = columns_;
    for (const auto& [number, bits] : program.constants) set_constant(number, bits);
  }

  IndexUses run() {
    for (const int number : program_->order) {
      for (int at = program_->blocks[number].first; at < program_->blocks[number].end; ++at)
        visit(program_->steps[at]);
    }
    return std::move(found_);
  }

 private:
  void set_constant(int number, std::uint64_t bits, ScalarType type = ScalarType::i64) {
    bits_.set(number, bits);
    held_[number] = {signed_value(type, bits), {}, true};
  }

  void note(const Affine& index, std::optional<double> bound = {}) {
    if (!index.moves()) return;
    const std::array<double, 6>& by = index.slopes;
    found_.uses.push_back({{by[0], by[1], by[2]}, {by[3], by[4], by[5]}, bound});
  }

  void note_reads(const Step& step) {
    for (const int input : step.inputs) {
      if (input >= kLaneId) continue;
      if (input < kBlockSize) found_.reads_thread_index.at(input) = true;
      if (input >= kBlockSize && input < kBlockIndex) found_.reads_block_size.at(input - kBlockSize) = true;
      if (input >= kGridSize) found_.reads_grid_size.at(input - kGridSize) = true;
    }
  }

  void visit(const Step& step) {
    note_reads(step);
    const bool follows_grid =
        std::ranges::any_of(step.inputs, [&](int input) { return held_[input].follows_grid; });
    evaluate(step);
    for (const int result : step.results) held_[result].follows_grid = follows_grid;
  }

  void evaluate(const Step& step) {
    const bool is_known =
        std::ranges::all_of(step.inputs, [&](int input) { return held_[input].is_constant(); });
    if (is_known && step.op == Op::load && step.space == Space::constant) {
      for (std::int64_t part = 0; const int result : step.results) {
        const std::uint64_t address = bits_[step.inputs[0]][0] + step.offset + part++ * size_of(step.type);
        set_constant(result, Widen(step.type)(program_->memory.read(address, size_of(step.type))), step.type);
      }
    } else if (is_known && step.op < Op::load && !step.warning) {
      compute_step(step, {0}, bits_);
      for (const int result : step.results) set_constant(result, bits_[result][0], step.result_type);
    } else {
      const Affine value = is_float(step.type) && !step.is_access() ? unfollowed(step) : followed(step);
      for (const int result : step.results) {
        held_[result] = value;
        if (value.is_constant()) bits_.set(result, static_cast<std::uint64_t>(std::llround(value.first)));
      }
    }
  }

  Affine unfollowed(const Step& step) {
    for (const int input : step.inputs) note(held_[input]);
    return {};
  }

  Affine product(const Step& step, const Affine& a, const Affine& b) {
    return a.is_constant() ? b.times(a.first) : b.is_constant() ? a.times(b.first) : unfollowed(step);
  }

  /// Whether the step divides `blockIdx.x` itself by the columns that were given.
  bool unfolds(const Affine& dividend, const Affine& divisor) {
    if (dividend != held_[kBlockIndex] || !divisor.is_constant()) return false;
    if (found_.columns == 0) found_.columns = std::llround(divisor.first);
    return divisor.first == columns_;
  }

  Affine compared(const Step& step, const Affine& a, const Affine& b) {
    const bool is_left = a.moves();
    const Affine index = is_left ? a.plus(b.times(-1)) : b.plus(a.times(-1));
    const int strictly_above = is_left ? kGreater : kLess;
    const bool includes_bound = step.outcomes == strictly_above || step.outcomes == (7 & ~strictly_above);
    const bool is_order = step.outcomes != kEqual && step.outcomes != (kLess | kGreater);
    // The threads whose index equals an inclusive bound reach on by one step of it.
    const bool is_bound = index.is_exact && is_order && !(is_left ? b : a).follows_grid;
    note(index, is_bound ? std::optional((includes_bound ? 1 : 0) - index.first) : std::nullopt);
    return {};
  }

  Affine high_product(const Step& step, const Affine& a, Affine b) {
    const double range = std::exp2(8 * size_of(step.type));
    if (b.first < 0 && step.type > ScalarType::i64) b.first += range;
    return product(step, a, b).times(1 / range);
  }

  Affine followed(const Step& step) {
    const auto input = [&](std::size_t at) {
      return at < step.inputs.size() ? held_[step.inputs[at]] : Affine{0, {}, true};
    };
    const Affine a = input(0);
    const Affine b = input(1);
    switch (step.op) {
      case Op::move:
      case Op::convert:
        return is_float(step.result_type) ? unfollowed(step) : a;
      case Op::add:
      case Op::bit_or:
        return a.plus(b);
      case Op::subtract:
        return a.plus(b.times(-1));
      case Op::negate:
      case Op::bit_not:
        return a.times(-1).plus({step.op == Op::negate ? 0.0 : -1.0, {}, true});
      case Op::multiply:
      case Op::multiply_add:
        return product(step, a, b).plus(input(2));
      case Op::shift_left:
        return b.is_constant() ? a.times(std::exp2(std::min(b.first, 63.0))) : unfollowed(step);
      case Op::shift_right:
        // All that is left of an index is its sign, which a signed division adds.
        if (b.is_constant() && b.first >= 8 * size_of(step.type) - 1) return {0, {}, true};
        return b.is_constant() ? a.times(std::exp2(-b.first)) : unfollowed(step);
      case Op::divide:
        if (unfolds(a, b)) return {0, {0, 1}, true};
        return b.is_constant() && b.first != 0 ? a.times(1 / b.first) : unfollowed(step);
      case Op::remainder:
        return unfolds(a, b) ? Affine{0, {1}, true} : unfollowed(step);
      case Op::multiply_high:
        return high_product(step, a, b);
      case Op::bit_and:
        // `__mul24` keeps the low 24 bits of each factor.
        return b.is_constant() && (b.first < 0 || b.first == 0xffffff) ? a : unfollowed(step);
      case Op::compare:
        return compared(step, a, b);
      default:
        return unfollowed(step);
    }
  }

  const Program* program_;
  double columns_;
  std::vector<Affine> held_;
  Registers bits_;  ///< Of those that are constant.
  IndexUses found_;
};

}  // namespace

IndexUses find_index_uses(const Kernel& kernel, const Config& config, const Grid& grid,
                          std::int64_t columns) {
  Kernel launched = kernel;
  launched.arguments = arguments_at(kernel, config);
  const Program program = bind_kernel(launched, {});
  return AffinePass(program, config.block, grid, columns).run();
}

}  // namespace ubench
