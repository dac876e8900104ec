#pragma once

#include <cstdint>
#include <vector>

#include "warpsne/matrix.hpp"

namespace warpsne::detail {

/// min(count, rows) distinct rows, drawn uniformly, in ascending order.
std::vector<Index> random_rows(std::size_t rows, std::size_t count, std::uint64_t seed);

}  // namespace warpsne::detail
