#pragma once

#include <filesystem>
#include <string_view>

#include "warpsne/observer.hpp"

namespace warpsne::detail {

/// Locks by name, among the jobs that share one file. They end with this object or its process.
/// On a file system without locks, every one is granted.
class GridLocks {
 public:
  /// Makes the file if need be. Throws InputError if it cannot be opened.
  explicit GridLocks(const std::filesystem::path& file);
  GridLocks(const GridLocks&) = delete;
  GridLocks& operator=(const GridLocks&) = delete;
  ~GridLocks();

  /// False if another job has it.
  bool take(std::string_view name) const;
  /// Takes it once it is free. Throws Cancelled if the observer asks.
  void await(std::string_view name, const Observer& observer) const;
  void release(std::string_view name) const;

 private:
  bool set(std::string_view name, short type) const;

  int descriptor_;
};

}  // namespace warpsne::detail
