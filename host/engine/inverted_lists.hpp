#pragma once

#include "host/engine/centres.hpp"

namespace warpsne::detail {

/// A partition of points into lists of similar size. Consecutive lists lie close together.
struct InvertedLists {
  RowGroups members;
  Centres centres;  ///< slot i is the centre of list i, since the lists come region by region

  std::size_t count() const { return members.count(); }
};

/// `k` is what will be searched for.
InvertedLists build_lists(Context& context, const Points& points, Norm norm, std::size_t k,
                          std::uint64_t seed);

/// Groups other points by the list that they are nearest to, leaving out empty groups.
RowGroups group_by_list(const Points& points, const InvertedLists& lists);

}  // namespace warpsne::detail
