#include "ubench/compile/machine_arithmetic.hpp"

#include <elf.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "ubench/compile/cubin.hpp"

namespace ubench {
namespace {

/// Reads a file's bytes in order. Past their end it reads zeros.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes, std::size_t from = 0) : rest_(bytes) { skip(from); }

  bool is_at_end() const { return rest_.empty(); }
  void skip(std::size_t bytes) { rest_.remove_prefix(std::min(bytes, rest_.size())); }
  std::string_view peek(std::size_t bytes) const { return rest_.substr(0, bytes); }

  template <class Record>
  Record take() {
    Record record{};
    if (rest_.size() >= sizeof record) rest_.copy(reinterpret_cast<char*>(&record), sizeof record);
    skip(sizeof record);
    return record;
  }

  /// DWARF's LEB128.
  std::int64_t take_number(bool is_signed = false) {
    std::int64_t number = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const auto byte = take<std::uint8_t>();
      number |= std::int64_t{byte & 0x7f} << shift;
      if (byte < 0x80) return is_signed && byte >= 0x40 ? number - (std::int64_t{1} << (shift + 7)) : number;
    }
    return number;
  }

 private:
  std::string_view rest_;
};

/// The line at each address where it changes, from the first sequence of a DWARF 2 line program.
std::map<std::int64_t, int> lines_by_address(std::string_view table) {
  enum Command : std::uint8_t {
    kExtended = 0,
    kCopy = 1,
    kAdvanceAddress = 2,
    kAdvanceLine = 3,
    kSetFile = 4,
    kSetColumn = 5,
    kAddConstant = 8,
    kAddFixed = 9
  };
  constexpr std::size_t kLengthAndVersion = 6;
  constexpr std::string_view kEndOfSequence = "\x01";
  ByteCursor header(table, kLengthAndVersion);
  ByteCursor program(table, kLengthAndVersion + sizeof(std::uint32_t) + header.take<std::uint32_t>());
  const std::int64_t unit = header.take<std::uint8_t>();
  header.skip(1);
  const std::int64_t line_base = (header.take<std::uint8_t>() ^ 0x80) - 0x80;  // It is signed.
  const std::int64_t line_range = std::max<int>(header.take<std::uint8_t>(), 1);
  const int first_special = header.take<std::uint8_t>();
  std::map<std::int64_t, int> lines;
  for (std::int64_t address = 0, line = 1; !program.is_at_end();) {
    const int command = program.take<std::uint8_t>();
    if (command >= first_special) {
      address += (command - first_special) / line_range * unit;
      lines[address] = static_cast<int>(line += line_base + (command - first_special) % line_range);
      continue;
    }
    if (command == kExtended) {
      const auto bytes = static_cast<std::size_t>(program.take_number());
      if (program.peek(bytes) == kEndOfSequence) break;
      program.skip(bytes);
    }
    if (command == kCopy) lines[address] = static_cast<int>(line);
    if (command == kAdvanceAddress) address += program.take_number() * unit;
    if (command == kAdvanceLine) line += program.take_number(true);
    if (command == kSetFile || command == kSetColumn) program.take_number();
    if (command == kAddConstant) address += (255 - first_special) / line_range * unit;
    if (command == kAddFixed) address += program.take<std::uint16_t>();
  }
  return lines;
}

std::uint64_t operation_of(const MachineWords::value_type& instruction) { return instruction[0] & 0x1ff; }

/// Which count an instruction adds to, or null. The numbers are those that nvdisasm shows as FMUL, DMUL and
/// HMUL2, and so on, from Turing to Blackwell.
int MachineArithmetic::*count_of(const MachineWords::value_type& instruction) {
  switch (operation_of(instruction)) {
    case 0x20:
    case 0x28:
    case 0x32:
      return &MachineArithmetic::products;
    case 0x21:
    case 0x29:
    case 0x30:
      return &MachineArithmetic::sums;
    case 0x23:
    case 0x2b:
    case 0x31:
    case 0x35:
      return &MachineArithmetic::fused;
    default:
      return nullptr;
  }
}

}  // namespace

MachineWords machine_words(std::string_view cubin, const std::string& entry) {
  MachineWords words;
  for (ByteCursor code(cubin.starts_with(ELFMAG) ? machine_code_of(cubin, entry) : ""); !code.is_at_end();)
    words.push_back(code.take<MachineWords::value_type>());
  return words;
}

bool has_same_arithmetic(const MachineWords& one, const MachineWords& other) {
  return !one.empty() && std::ranges::equal(one, other, [](const auto& mine, const auto& theirs) {
    return count_of(mine) != nullptr ? mine == theirs : operation_of(mine) == operation_of(theirs);
  });
}

bool waits_first(const MachineWords& words) {
  // As nvdisasm shows them: ACQBULK, the first branch, LDC and S2UR. All others from the branches on touch
  // memory or control, or are rare.
  constexpr std::uint64_t kWait = 0x02e;
  constexpr std::uint64_t kFirstBranch = 0x140;
  constexpr std::uint64_t kConstantLoad = 0x182;
  constexpr std::uint64_t kUniformSpecialRegister = 0x1c3;
  const auto first = std::ranges::find_if(words, [](const auto& instruction) {
    const std::uint64_t operation = operation_of(instruction);
    return operation == kWait ||
           (operation >= kFirstBranch && operation != kConstantLoad && operation != kUniformSpecialRegister);
  });
  return first != words.end() && operation_of(*first) == kWait;
}

ArithmeticByLine arithmetic_by_line(std::string_view cubin, const std::string& entry) {
  ArithmeticByLine counts;
  if (count_sections(cubin, ".text.") != 1) return counts;
  const std::map<std::int64_t, int> lines = lines_by_address(section_named(cubin, ".nv_debug_line_sass"));
  for (std::int64_t address = 0; const auto& instruction : machine_words(cubin, entry)) {
    const auto next = lines.upper_bound(std::exchange(address, address + std::int64_t{sizeof instruction}));
    if (next == lines.begin()) continue;
    MachineArithmetic& of_line = counts[std::prev(next)->second];
    if (const auto count = count_of(instruction)) ++(of_line.*count);
  }
  return counts;
}

}  // namespace ubench
