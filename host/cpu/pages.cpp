#include "host/cpu/pages.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace warpsne::cpu {

void claim_pages(const detail::Workers& workers,
                 std::initializer_list<std::span<const std::byte>> ranges) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack
  std::vector<std::byte*> pages;
  for (const auto range : ranges) {
    const std::size_t lead = -reinterpret_cast<std::uintptr_t>(range.data()) & (huge_page - 1);
    for (std::size_t at = lead; at < range.size(); at += huge_page) {
      pages.push_back(const_cast<std::byte*>(range.data() + at));
    }
  }
  // It is only a hint, so a refusal does no harm.
  workers.quiet().each(pages.size(),
                       [&](std::size_t i, int) { madvise(pages[i], 1, populate_write); });
}

}  // namespace warpsne::cpu
