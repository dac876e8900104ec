#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace warpsne::detail {

/// A file that only grows: a line of text, then records, each with its length and checksum.
class Journal {
 public:
  /// Passes each record of the file, if there is one, to `replay`. A last record that a crash cut
  /// short was never confirmed, and is passed over. `heading` must be the file's first line.
  Journal(std::filesystem::path path, std::string heading,
          const std::function<void(std::string_view)>& replay);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Returns once the record is on the disk.
  void append(std::string_view record);

  [[noreturn]] void fail_damaged() const;

 private:
  void open_for_writing();
  /// Whether the path no longer leads to the open file, as after a sync tool put a copy there.
  bool replaced() const;
  [[noreturn]] void fail_to_write() const;

  std::filesystem::path path_;
  std::string heading_;
  std::uint64_t whole_bytes_ = 0;  ///< up to the end of the last whole record
  std::uint64_t seen_bytes_ = 0;
  int descriptor_ = -1;
};

}  // namespace warpsne::detail
