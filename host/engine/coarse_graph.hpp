#pragma once

#include <memory>
#include <vector>

#include "host/engine/context.hpp"

namespace warpsne::detail {

/// A graph of a few of the rows, the seeds. Each stands for the rows that are tied more strongly to
/// it than to any other seed. A step on it carries order much farther along a continuum than a step
/// on the full graph, and costs far less. Rows are in device order, and every rank holds all of it.
class CoarseGraph {
 public:
  CoarseGraph(Context& context, const Edges& edges, const RowSplit& split);

  const std::vector<Index>& seeds() const { return seeds_; }
  /// About the most ties that separate two connected seeds.
  std::size_t diameter() const { return diameter_; }
  std::shared_ptr<Edges> edges(Backend& backend) const;
  /// Puts each row of `positions` beside its seed's row of `layout`.
  void spread(const Workers& workers, MatrixView layout, Matrix& positions) const;

 private:
  std::vector<Index> seeds_;
  Buffer<Index> seed_of_row_;  ///< a place in `seeds_`
  Buffer<Index> indices_;      ///< each seed's strongest ties to others
  Buffer<float> weights_;
  std::size_t diameter_ = 0;
};

}  // namespace warpsne::detail
