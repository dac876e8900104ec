#pragma once

#include <functional>
#include <vector>

#include "host/engine/inverted_lists.hpp"

namespace warpsne::detail {

/// The exact neighbours of a few hundred of the listed points. They tell how many lists a search
/// must probe, and afterwards what it found.
class RecallSample {
 public:
  /// `search` gives k and the norm.
  RecallSample(Context& context, const Points& points, const InvertedLists& lists,
               const Lists& references, const Search& search, std::uint64_t seed);

  std::size_t size() const { return slots_.size(); }

  /// The fewest regions whose lists fall only a little short of all lists, at this recall.
  std::size_t regions_for(double recall) const;
  /// The fewest probes that reach `recall` on all rows, if chosen from so many regions.
  std::size_t probes_for(double recall, std::size_t regions) const;

  /// The share of true neighbours in a graph whose rows are slots. Any of a tie will do.
  double measure(const Graph& graph, const RowSplit& split) const;

 private:
  /// Lists or regions, as a search would visit them.
  struct Places {
    std::size_t count;
    std::function<std::shared_ptr<Graph>(std::size_t most)> nearest;
    std::function<Index(Index list)> holding;
  };

  /// For each row, how many of its neighbours its nearest 1, 2, ... `most` places hold.
  std::vector<Index> found_in(const Places& places, std::size_t most) const;
  /// The fewest places that reach `recall`, allowing for the luck of the sample.
  std::size_t fewest(const Places& places, double recall) const;

  Context& context_;
  const Points& points_;
  const InvertedLists& lists_;

  std::size_t k_;
  std::vector<Index> slots_, rows_;
  std::vector<float> radius_;               ///< the distance of the k-th neighbour
  std::vector<std::vector<Index>> needed_;  ///< the list of each neighbour that has no stand-in
};

}  // namespace warpsne::detail
