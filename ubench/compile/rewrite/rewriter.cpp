#include "ubench/compile/rewrite/rewriter.hpp"

#include <fmt/format.h>

#include "ubench/base/error.hpp"
#include "ubench/ptx/lexer.hpp"

namespace ubench {
namespace {

/// Of all the copies together. More outgrow the instruction cache, and take ptxas seconds.
constexpr std::size_t kMostUnrolledStatements = 4000;
constexpr std::array kWordNames{"ub_grid_x", "ub_grid_y", "ub_grid_z", "ub_step"};

std::string block_index(int axis) { return fmt::format("%ub_block_{}", kAxisNames.at(axis)); }
std::string grid_size(int axis) { return fmt::format("%{}", kWordNames.at(axis)); }

/// Writes what comes before and after the kernel's body.
class Frame {
 public:
  Frame(const Variant& variant, const Hazards& hazards, FlatBody& out)
      : variant_(variant), hazards_(&hazards), index_(block_index(variant.axis)), out_(&out) {
    for (const char* name : {"%ub_step", "%ub_limit"}) out.declarations[name] = {".reg .b32", {}};
    for (const char* name : {"%ub_test", "%ub_vote", "%ub_never"})
      out.declarations[name] = {".reg .pred", {}};
  }

  void start() {
    for (const char* name : kWordNames)
      add("ld.param.u32", {fmt::format("%{}", name), fmt::format("[{}]", name)});
    for (int launched = 0; const int axis : axes_of(variant_.order))
      add("mov.u32", {block_index(axis), fmt::format("%ctaid.{}", kAxisNames.at(launched++))});
    if (variant_.order == BlockOrder::strips) walk_strips();
    if (hazards_->trip_end == TripEnd::answer_barriers)
      add("setp.ne.u32", {"%ub_never", "%ub_step", "%ub_step"});
    if (variant_.coarsening == Coarsening::strided) add("mov.u32", {"%ub_limit", grid_size(variant_.axis)});
    if (!has_neighbours()) return;
    const std::string factor =
        variant_.coarsening == Coarsening::unrolled ? std::to_string(variant_.factor) : "%ub_step";
    add("mul.lo.u32", {index_, index_, factor});
    if (variant_.order == BlockOrder::strips && variant_.axis == 1)
      leave_if("ge", index_, grid_size(1), "$ub_done");
    add("add.u32", {"%ub_limit", index_, factor});
  }

  /// The last launched block may have fewer than the factor.
  void skip_unless_whole() { leave_if("gt", "%ub_limit", grid_size(variant_.axis), "$ub_rolled"); }

  void add_loop(const Statements& body) {
    label("$ub_rolled");
    if (has_neighbours()) add("min.u32", {"%ub_limit", "%ub_limit", grid_size(variant_.axis)});
    label("$ub_trip");
    const bool loops = variant_.coarsening != Coarsening::none;
    if (loops) add(".pragma", {"\"nounroll\""});
    for (Statement statement : body) {
      if (loops && hazards_->trip_end == TripEnd::answer_barriers && statement.is_block_barrier())
        statement = {
            "barrier.red.and.pred", {"%ub_vote", "0", "%ub_never"}, statement.guard, statement.guard_negated};
      out_->statements.push_back(std::move(statement));
    }
    if (loops) {
      add("add.u32", {index_, index_, has_neighbours() ? "1" : "%ub_step"});
      leave_if("ge", index_, "%ub_limit", "$ub_done");
      end_trip();
      out_->statements.push_back(Statement::jump("$ub_trip"));
    }
    label("$ub_done");
    add("ret", {});
  }

 private:
  bool has_neighbours() const {
    return variant_.coarsening == Coarsening::adjacent || variant_.coarsening == Coarsening::unrolled;
  }

  void add(std::string opcode, std::vector<std::string> operands) {
    out_->statements.push_back({std::move(opcode), std::move(operands)});
  }

  void label(std::string name) { out_->statements.push_back(Statement::label(std::move(name))); }

  void leave_if(std::string_view relation, const std::string& one, const std::string& other, std::string to) {
    add(fmt::format("setp.{}.u32", relation), {"%ub_test", one, other});
    out_->statements.push_back(Statement::jump(std::move(to), "%ub_test"));
  }

  void walk_strips() {
    const std::string rows = std::to_string(kStripRows);
    add("rem.u32", {"%ub_limit", block_index(0), rows});
    add("mad.lo.u32", {block_index(1), block_index(1), rows, "%ub_limit"});
    add("div.u32", {block_index(0), block_index(0), rows});
    const bool strides_rows = variant_.coarsening == Coarsening::strided && variant_.axis == 1;
    leave_if("ge", block_index(1), strides_rows ? "%ub_step" : grid_size(1), "$ub_done");
  }

  void end_trip() {
    if (hazards_->copies_asynchronously) add("cp.async.wait_all", {});
    if (hazards_->trip_end == TripEnd::warp_sync) add("bar.warp.sync", {"-1"});
    if (hazards_->trip_end == TripEnd::barrier) add("bar.sync", {"0"});
    if (hazards_->trip_end != TripEnd::answer_barriers) return;
    // Threads that are still in the body vote no, so this ends when all have come here.
    label("$ub_wait");
    add("barrier.red.and.pred", {"%ub_vote", "0", "!%ub_never"});
    out_->statements.push_back(Statement::jump("$ub_wait", "%ub_vote", true));
  }

  Variant variant_;
  const Hazards* hazards_;
  std::string index_;
  FlatBody* out_;
};

/// ptxas lets launch bounds override a cap, so they go too.
std::string with_register_cap(std::string_view directives, int registers) {
  std::string kept;
  bool is_dropped = false;
  for (PtxLexer lexer(directives, "PTX"); !lexer.peek().empty();) {
    const std::string_view word = lexer.take();
    if (word.starts_with('.'))
      is_dropped = word == ".maxnreg" || word == ".maxntid" || word == ".minnctapersm";
    if (!is_dropped) kept.append(" ").append(word);
  }
  return fmt::format("{}\n.maxnreg {}\n", kept, registers);
}

}  // namespace

Rewriter::Rewriter(std::string ptx, const std::string& entry) : ptx_(std::move(ptx)) {
  const PtxModule module = parse_ptx(ptx_);
  const PtxFunction* found = module.find(entry);
  if (found == nullptr || !found->has_body) throw InputError(fmt::format("the PTX has no entry {}", entry));
  entry_ = *found;
  target_ = module.target;
  flat_ = flatten(module, entry_);
  if (ptx_.find(kWordNames[0]) != std::string::npos)
    flat_.obstacle = {Code::cannot_rewrite, "a variant's own names"};
  if (entry_.uses_clusters) flat_.obstacle = Code::uses_clusters;
  hazards_ = flat_.obstacle ? Hazards{flat_.obstacle} : find_hazards(flat_, Flow(flat_.body.statements));
  if (hazards_.against_all) return;

  std::map<std::string, std::string> virtual_names;
  for (int axis = 0; axis < 3; ++axis) {
    virtual_names[fmt::format("%ctaid.{}", kAxisNames.at(axis))] = block_index(axis);
    virtual_names[fmt::format("%nctaid.{}", kAxisNames.at(axis))] = grid_size(axis);
  }
  for (const auto& [special, name] : virtual_names) flat_.body.declarations[name] = {".reg .b32", {}};
  for (Statement& statement : flat_.body.statements) {
    statement = renamed(std::move(statement), [&](const std::string& name) {
      return virtual_names.contains(name) ? virtual_names[name] : name;
    });
  }
  const Flow& flow = flow_.emplace(flat_.body.statements);
  if (hazards_.trip_end != TripEnd::nothing || 2 * flow.size() > kMostUnrolledStatements) return;
  for (int axis = 0; axis < 3; ++axis)
    repetitions_.at(axis) = interleavers_.emplace_back(flat_.body, flow, block_index(axis)).repetition();
}

bool Rewriter::allows(const Variant& variant, Shape block) const {
  if (hazards_.against_all) return variant.empty();
  if (variant.extra_shared_bytes > 0 && hazards_.reads_shared_size) return false;
  if (variant.coarsening == Coarsening::none) return true;
  if (hazards_.against_coarsening || (hazards_.needs_rows_of_warps && block.x % kWarpSize != 0)) return false;
  return variant.coarsening != Coarsening::unrolled ||
         (!interleavers_.empty() && interleavers_.at(variant.axis).is_possible() && variant.factor > 1 &&
          variant.factor <= kMaxUnrolledFactor &&
          variant.factor * flat_.body.statements.size() <= kMostUnrolledStatements);
}

FlatBody Rewriter::remapped(const Variant& variant) const {
  FlatBody body{flat_.body.declarations};
  Frame frame(variant, hazards_, body);
  frame.start();
  if (variant.coarsening == Coarsening::unrolled) {
    frame.skip_unless_whole();
    interleavers_.at(variant.axis).emit(variant.factor, "$ub_rolled", "$ub_done", body);
  }
  frame.add_loop(flat_.body.statements);
  return body;
}

std::string Rewriter::ptx(const Variant& variant) const {
  const auto between = [&](std::size_t begin, std::size_t end) { return ptx_.substr(begin, end - begin); };
  std::string head = between(0, entry_.directives_begin);
  std::string directives = between(entry_.directives_begin, entry_.body_begin);
  std::string body = between(entry_.body_begin, entry_.end);
  if (variant.max_registers > 0) directives = with_register_cap(directives, variant.max_registers);
  if (variant.remaps_blocks()) {
    head.ends_with(')') ? head.pop_back() : head.push_back('(');
    head += fmt::format("{}\n\t.param .u32 {}\n)", entry_.parameters.empty() ? "" : ",",
                        fmt::join(kWordNames, ",\n\t.param .u32 "));
    body = to_ptx(remapped(variant));
  }
  return head + directives + body + ptx_.substr(entry_.end);
}

}  // namespace ubench
