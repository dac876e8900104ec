#pragma once

// Sparse input, which is reduced by randomised PCA and never made dense.

#include <cstdint>

#include "warpsne/embed.hpp"

namespace warpsne {

/// Components kept of sparse input when `Options::pca` is unset, if it has that many.
inline constexpr int default_sparse_components = 50;

/// Entries may be in any order within a row, but a column may not repeat. For the cosine and
/// correlation metrics the result has a mean of 0, and keeps those distances instead.
Pca fit_pca(Engine& engine, const SparseMatrix& data, int components, std::uint64_t seed = 0,
            Metric metric = Metric::euclidean);

/// A row's result depends on that row alone.
Matrix project(Engine& engine, const SparseMatrix& data, const Pca& pca);

/// Sparse data in a form that every routine for dense data takes.
struct ReducedInput {
  Matrix features;
  Pca pca;
  Report report;  ///< of the reduction

  /// Adds the reduction to the result of embedding `features` with no further PCA.
  void record_in(Embedding& embedding) const;
};

/// Reduces to `options.pca` components, or else to the default, that suit the metric of
/// `options.search`, and tells the user.
ReducedInput reduce(const SparseMatrix& data, const Options& options = {},
                    const Observer& observer = {});

/// The same for dense data, without a notice.
ReducedInput reduce(MatrixView data, const Options& options = {}, const Observer& observer = {});

/// The whole job. The metric applies to the components.
Embedding embed(const SparseMatrix& data, const Options& options = {},
                const Observer& observer = {});

}  // namespace warpsne
