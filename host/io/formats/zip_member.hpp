#pragma once

#include <unzip.h>

#include "host/io/bytes.hpp"

namespace warpsne::io {

using ZipHandle = std::unique_ptr<void, int (*)(unzFile)>;

ZipHandle open_zip(const std::filesystem::path& path);

/// One array of an .npz archive. Reading to its end checks its CRC.
SharedBytes open_zip_member(const std::filesystem::path& path, const std::string& name,
                            unz64_file_pos position, std::uint64_t size);

}  // namespace warpsne::io
