#pragma once

#include <span>
#include <vector>

#include "host/cpu/shortlist.hpp"

namespace warpsne::cpu {

/// Measures the candidates of the ascending `pending` queries exactly, and keeps the k nearest. A
/// query stays pending if the estimates proved too rough to have found them. The shortlists have
/// been cut to `scan.keep`, and the lists were made from `points`.
void confirm(const Scan& scan, MatrixView points, const HostLists& lists,
             std::vector<Index>& pending, std::size_t k, std::span<const Index> own_slots = {});

}  // namespace warpsne::cpu
