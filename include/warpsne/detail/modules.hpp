#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace warpsne::detail {

/// The folder of the program or shared library that holds this code; empty without /proc.
std::filesystem::path module_folder();

/// A module's file, in that folder or in ../lib from it.
std::optional<std::filesystem::path> find_module(std::string_view name);

}  // namespace warpsne::detail
