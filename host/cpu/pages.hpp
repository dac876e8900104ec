#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "warpsne/buffer.hpp"
#include "warpsne/detail/parallel.hpp"

namespace warpsne::cpu {

/// Has the system supply the pages behind memory that threads are about to fill side by side.
/// Otherwise every thread that meets a fresh huge page clears one, and all but one are thrown away.
void claim_pages(const detail::Workers& workers,
                 std::initializer_list<std::span<const std::byte>> ranges);

template <class T>
std::span<const std::byte> bytes_of(const Buffer<T>& buffer, std::size_t begin = 0,
                                    std::size_t end = SIZE_MAX) {
  return std::as_bytes(std::span(buffer.data() + begin, std::min(end, buffer.size()) - begin));
}

}  // namespace warpsne::cpu
