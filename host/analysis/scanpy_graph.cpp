// The neighbours as scanpy keeps them: their distances, and UMAP's fuzzy weights (McInnes, Healy
// and Melville 2018).

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/analysis/samples.hpp"
#include "host/engine/context.hpp"
#include "host/sampling/sparse_rows.hpp"

namespace warpsne {
namespace {

/// Turns distances into weights that fall from 1 and add up to log2 of their number with the point.
void to_fuzzy_weights(std::span<float> row) {
  const auto apart = std::ranges::find_if(row, [](float distance) { return distance > 0; });
  const double nearest = apart == row.end() ? 0 : *apart;
  const double mean =
      std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(row.size() + 1);
  const auto weight = [&](float distance, double width) {
    return distance > nearest ? std::exp((nearest - distance) / width) : 1;
  };
  double low = 1e-3 * mean, high = 1e3 * mean;
  for (int halving = 0; halving < 16; ++halving) {
    const double width = std::sqrt(low * high);
    double sum = 0;
    for (const float distance : row) sum += weight(distance, width);
    (sum > std::log2(row.size() + 1) ? high : low) = width;
  }
  for (float& value : row) value = static_cast<float>(weight(value, std::sqrt(low * high)));
}

}  // namespace

ScanpyGraph scanpy_graph(const Dataset& dataset, const Embedding& embedding,
                         const Resources& resources) {
  const NeighbourLists& nearest = embedding.neighbours;
  if (nearest.rows != embedding.map.rows())
    throw InputError("this map was made without neighbours, so it has no graph to write");
  const Engine engine = detail::host_engine(resources.threads, {});
  const detail::Workers& workers = engine.context()->workers();
  ScanpyGraph graph{.distances = detail::without_padding(nearest),
                    .neighbours = nearest.k + 1,
                    .metric = embedding.report.search.metric,
                    .reduced = embedding.pca.has_value()};
  if (const Input features = features_of(dataset); features.shape().rows > 0) {
    graph.space = make_reference(features, embedding, resources.without_ranks()).features;
  }
  SparseMatrix weights = graph.distances;
  // The union a + b - ab of two weights is a sum of their -log(1 - w).
  workers.blocks(weights.rows(), 1024, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t row = begin; row < end; ++row) {
      to_fuzzy_weights(detail::row_values(weights, row));
      for (float& value : detail::row_values(weights, row))
        value = std::min(-std::log1p(-value), 40.0F);
    }
  });
  graph.connectivities =
      detail::mirrored(weights, detail::Merge::sum, detail::EntryOrder::by_column, workers);
  for (float& value : graph.connectivities.values) value = -std::expm1(-value);
  return graph;
}

}  // namespace warpsne
