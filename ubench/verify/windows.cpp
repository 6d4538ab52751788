#include "ubench/verify/windows.hpp"

#include <numeric>

namespace ubench {

double BlockBox::count() const {
  double product = 1;
  for (int axis = 0; axis < 3; ++axis) product *= static_cast<double>(end[axis] - first[axis]);
  return product;
}

std::vector<Index> BlockBox::blocks() const {
  std::vector<Index> all;
  for (std::int64_t z = first[2]; z < end[2]; ++z) {
    for (std::int64_t y = first[1]; y < end[1]; ++y) {
      for (std::int64_t x = first[0]; x < end[0]; ++x) all.push_back({x, y, z});
    }
  }
  return all;
}

std::vector<SharedWindow> shared_windows(const Layout& layout, const Subject& reference, const Subject& tried,
                                         int further) {
  Index length{};  // Of a window, in items.
  Index last{};    // The last item that both launches have, and that has work.
  std::array<std::array<std::int64_t, 2>, 3> covered{};
  for (int axis = 0; axis < 3; ++axis) {
    const GridAxis& use = layout.axes[axis];
    length[axis] = std::lcm(use.span(reference.config), use.span(tried.config));
    covered[axis] = {reference.grid[axis] * use.span(reference.config),
                     tried.grid[axis] * use.span(tried.config)};
    std::ranges::sort(covered[axis]);
    last[axis] = (use.items > 0 ? std::min(covered[axis][0], use.items) : covered[axis][0]) - 1;
  }
  const auto box_around = [&](const Subject& subject, const Index& item) {
    BlockBox box;
    for (int axis = 0; axis < 3; ++axis) {
      const std::int64_t blocks = length[axis] / layout.axes[axis].span(subject.config);
      box.first[axis] = std::min(item[axis] / length[axis] * blocks, subject.grid[axis]);
      box.end[axis] = std::min(box.first[axis] + blocks, subject.grid[axis]);
    }
    return box;
  };
  std::vector<SharedWindow> windows;
  const auto add = [&](const Index& item) {
    const SharedWindow window{box_around(reference, item), box_around(tried, item)};
    if (std::ranges::count(windows, window) == 0) windows.push_back(window);
  };
  const Index middle{last[0] * 47 / 100, last[1] * 59 / 100, last[2] * 41 / 100};
  for (const Index& item : {middle, last, Index{}}) add(item);
  for (int axis = 0; axis < 3; ++axis) {
    const auto [shorter, longer] = covered[axis];
    if (shorter == longer) continue;
    for (const std::int64_t end : {last[axis], shorter, longer - 1}) {
      Index item = middle;
      item[axis] = end;
      add(item);
    }
  }
  for (std::uint64_t draw = 0; draw < 3 * static_cast<std::uint64_t>(further); draw += 3) {
    const auto anywhere = [&](int axis) {
      return static_cast<std::int64_t>(mix_bits(draw + axis) >> 1) % (last[axis] + 1);
    };
    add({anywhere(0), anywhere(1), anywhere(2)});
  }
  return windows;
}

}  // namespace ubench
