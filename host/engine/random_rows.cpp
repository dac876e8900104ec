#include "warpsne/detail/random_rows.hpp"

#include <algorithm>

#include "warpsne/detail/math/random.hpp"

namespace warpsne::detail {

std::vector<Index> random_rows(std::size_t rows, std::size_t count, std::uint64_t seed) {
  // Floyd's algorithm: one draw for each row taken.
  std::vector<bool> taken(rows);
  std::vector<Index> drawn;
  for (std::size_t last = rows - std::min(count, rows); last < rows; ++last) {
    const std::size_t draw = math::random_bits(seed, last) % (last + 1);
    drawn.push_back(static_cast<Index>(taken[draw] ? last : draw));
    taken[drawn.back()] = true;
  }
  std::ranges::sort(drawn);
  return drawn;
}

}  // namespace warpsne::detail
