#pragma once

// The header that `--emit header` writes. docs/shipping.md describes it.

#include "ubench/search/block_table.hpp"

namespace ubench {

/// C++11 that needs no other file. Throws InputError if `name`, its namespace, is not an identifier. An empty
/// one is made from the kernel's name.
std::string block_header(const BlockTable& table, const std::string& name = {});
/// Where that header gives less than its user may expect, and what to do about it.
std::vector<std::string> header_notes(const BlockTable& table);
std::string block_header_json(const BlockTable& table, const std::string& name = {});

}  // namespace ubench
