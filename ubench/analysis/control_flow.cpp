#include "ubench/analysis/control_flow.hpp"

#include <algorithm>
#include <utility>

#include "ubench/base/error.hpp"

namespace ubench::ptx {
namespace {

constexpr int kMaxLoopDepth = 64;

using Graph = std::vector<std::vector<int>>;

void split_into_blocks(const std::vector<Transfer>& code, ControlFlow& flow) {
  std::vector<bool> starts(code.size() + 1);
  starts[0] = true;
  for (std::size_t at = 0; at < code.size(); ++at) {
    for (const int target : code[at].targets) starts[target] = true;
    if (!code[at].targets.empty() || code[at].may_end) starts[at + 1] = true;
  }
  for (int at = 0; at < std::ssize(code); ++at) {
    if (starts[at]) flow.blocks.push_back({at});
    flow.blocks.back().end = at + 1;
    flow.block_of.push_back(static_cast<int>(flow.blocks.size()) - 1);
  }
  for (BasicBlock& block : flow.blocks) {
    const Transfer& last = code[block.end - 1];
    const auto follow = [&](int at) {
      if (std::ranges::count(block.successors, flow.block_of[at]) == 0)
        block.successors.push_back(flow.block_of[at]);
      return flow.block_of[at];
    };
    for (const int target : last.targets) block.taken.push_back(follow(target));
    if (last.falls_through) block.next = follow(block.end);
    block.may_end = last.may_end;
  }
}

/// Branch targets are visited first, which keeps the order close to the text's.
std::vector<int> reverse_post_order(const Graph& successors, int root) {
  std::vector<int> order;
  std::vector<bool> is_seen(successors.size());
  is_seen[root] = true;
  for (std::vector<std::pair<int, std::size_t>> path{{root, 0}}; !path.empty();) {
    const int node = path.back().first;
    if (path.back().second == successors[node].size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const int next = successors[node][path.back().second++]; !is_seen[next]) {
      is_seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// The iterative algorithm of Cooper, Harvey and Kennedy. The root, which is first, is its own.
std::vector<int> immediate_dominators(const Graph& successors, const std::vector<int>& order) {
  std::vector<int> place(successors.size());
  for (int at = 0; const int node : order) place[node] = at++;
  std::vector<int> above(successors.size(), kNone);
  above[order[0]] = order[0];
  const auto common = [&](int one, int other) {
    while (one != other) place[one] > place[other] ? one = above[one] : other = above[other];
    return one;
  };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const int from : order) {
      for (const int to : successors[from]) {
        const int found = above[to] == kNone ? from : common(above[to], from);
        changed = std::exchange(above[to], found) != found || changed;
      }
    }
  }
  return above;
}

void order_blocks(ControlFlow& flow) {
  Graph forward;
  for (const BasicBlock& block : flow.blocks) forward.push_back(block.successors);
  flow.order = reverse_post_order(forward, 0);
  const std::vector<int> dominators = immediate_dominators(forward, flow.order);
  const auto end = static_cast<int>(flow.blocks.size());
  Graph backward(end + 1);
  for (int position = 0; const int number : flow.order) {
    BasicBlock& block = flow.blocks[number];
    block.position = position++;
    block.dominator = number == 0 ? kNone : dominators[number];
    if (block.may_end) backward[end].push_back(number);
    for (const int to : block.successors) {
      flow.blocks[to].predecessors.push_back(number);
      backward[to].push_back(number);
    }
  }
  const std::vector<int> joins = immediate_dominators(backward, reverse_post_order(backward, end));
  for (const int number : flow.order)
    flow.blocks[number].post_dominator = joins[number] == end ? kNone : joins[number];
}

/// An outer loop's header comes first in the order, so inner loops claim their blocks last.
void add_loop(ControlFlow& flow, int header) {
  std::vector<BasicBlock>& blocks = flow.blocks;
  const auto loop = static_cast<int>(flow.loops.size());
  const int parent = blocks[header].loop;
  flow.loops.push_back({header, parent, parent == kNone ? 1 : flow.loops[parent].depth + 1, {header}});
  if (flow.loops.back().depth > kMaxLoopDepth)
    throw InputError("the kernel nests loops more than 64 deep, too deep to trace");
  blocks[header].loop = loop;
  std::vector<int>& members = flow.loops.back().blocks;
  for (std::size_t done = 0; done < members.size(); ++done) {
    for (const int from : blocks[members[done]].predecessors) {
      if (blocks[from].position < blocks[header].position) {
        flow.is_irreducible = flow.is_irreducible || done > 0;
      } else if (blocks[from].loop == parent) {
        blocks[from].loop = loop;
        members.push_back(from);
      }
    }
  }
  std::ranges::sort(members, {}, [&](int block) { return blocks[block].position; });
}

}  // namespace

ControlFlow::ControlFlow(const std::vector<Transfer>& code) {
  split_into_blocks(code, *this);
  order_blocks(*this);
  for (const int header : order) {
    const auto goes_back = [&](int from) { return blocks[from].position >= blocks[header].position; };
    if (std::ranges::any_of(blocks[header].predecessors, goes_back)) add_loop(*this, header);
  }
}

bool ControlFlow::is_inside(int block, int loop) const {
  int around = blocks[block].loop;
  while (around != loop && around != kNone) around = loops[around].parent;
  return around == loop;
}

std::vector<bool> ControlFlow::reached_from(std::vector<int> starts, int last) const {
  std::vector<bool> is_reached(blocks.size());
  while (!starts.empty()) {
    const int block = starts.back();
    starts.pop_back();
    if (is_reached[block]) continue;
    is_reached[block] = true;
    if (block != last)
      starts.insert(starts.end(), blocks[block].successors.begin(), blocks[block].successors.end());
  }
  return is_reached;
}

std::vector<int> ControlFlow::region(int block) const {
  const int join = blocks[block].post_dominator;
  const std::vector<bool> is_reached = reached_from(blocks[block].successors, join);
  std::vector<int> inside;
  for (int other = 0; other < std::ssize(blocks); ++other) {
    if (is_reached[other] && other != join) inside.push_back(other);
  }
  return inside;
}

std::vector<int> ControlFlow::decided_by(int block) const {
  std::vector<int> inside;
  for (const int other : region(block)) {
    for (int at = blocks[other].first; at < blocks[other].end; ++at) inside.push_back(at);
  }
  return inside;
}

}  // namespace ubench::ptx
