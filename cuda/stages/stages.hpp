#pragma once

// The values that stay on the device between stages, and the stages. Each stage is documented
// at the method of detail::Backend that it implements.

#include <memory>

#include "cuda/runtime/array.hpp"
#include "cuda/runtime/key.hpp"
#include "warpsne/detail/backend.hpp"

namespace warpsne::gpu {

class Blas;
class FftCache;

struct DevicePoints : detail::Points {
  DevicePoints(Device& device, std::size_t row_count, std::size_t col_count)
      : values(device, row_count * col_count) {
    rows = row_count;
    cols = col_count;
  }
  Array<float> values;
};

/// Slots lie in tiles of `tile_slots`, each stored column by column, so that a lane loads one
/// column of four slots at once. Columns are padded to a multiple of 4, and slots by a whole tile.
struct DeviceLists : detail::Lists {
  static constexpr unsigned tile_slots = 128;

  explicit DeviceLists(Device& device) : tiles(device), offsets(device), rows(device) {}
  std::size_t slots = 0;
  std::size_t width = 0;  ///< the padded number of columns
  Array<float> tiles;     ///< empty if the points are borrowed; each search then lays them out
  const DevicePoints* borrowed = nullptr;
  Array<Index> offsets;
  Array<Index> rows;  ///< of each slot, in the matrix that it came from; empty if the same
};

struct DeviceGraph : detail::Graph {
  DeviceGraph(Device& device, std::size_t row_count, std::size_t per_row,
              std::shared_ptr<Array<Index>> shared_indices = nullptr)
      : indices(shared_indices ? std::move(shared_indices)
                               : std::make_shared<Array<Index>>(device, row_count * per_row)),
        values(device, row_count * per_row) {
    rows = row_count;
    k = per_row;
  }
  std::shared_ptr<Array<Index>> indices;  ///< calibration changes only the values
  Array<float> values;
  bool ascending = false;  ///< each row is in order of index, with its padding last
};

struct DeviceEdges : detail::Edges {
  DeviceEdges(Array<std::uint64_t> row_offsets, Array<Key> all_entries)
      : offsets(std::move(row_offsets)), entries(std::move(all_entries)) {
    rows = offsets.size() - 1;
    count = entries.size();
  }
  Array<std::uint64_t> offsets;
  Array<Key> entries;  ///< the index in the high half, and the weight's bits in the low half
};

// points.cu
void prove_card_works(Device& device);
std::shared_ptr<DevicePoints> upload_points(Device& device, MatrixView matrix);
detail::ColumnSummary summarise(Device& device, const DevicePoints& points);
std::shared_ptr<DevicePoints> transform(Device& device, const DevicePoints& points,
                                        const detail::RowTransform& how);

// products.cu
std::shared_ptr<DevicePoints> multiply(Device& device, const DevicePoints& a,
                                       std::span<const float> centre, MatrixView b);
std::vector<double> cross(Device& device, Blas& blas, const DevicePoints& a,
                          std::span<const float> centre, const DevicePoints* b);

// search.cu
std::shared_ptr<DeviceLists> make_lists(Device& device, const DevicePoints& points,
                                        const detail::Grouping& grouping);
std::shared_ptr<DeviceLists> borrow_lists(Device& device, const DevicePoints& points,
                                          const detail::Grouping& grouping);
std::shared_ptr<DeviceGraph> search(Device& device, const DevicePoints& queries,
                                    const DeviceLists& lists, const detail::Search& request);

// byte_search.cu
std::shared_ptr<DeviceGraph> search_roughly(Device& device, Blas& blas, const DevicePoints& queries,
                                            const DeviceLists& lists,
                                            const detail::Search& request);
detail::PairsFound search_pairs(Device& device, Blas& blas, const DevicePoints& points,
                                const DeviceLists& lists, const detail::PairSearch& request);

// graphs.cu
void merge(Device& device, DeviceGraph& graph, std::span<const Index> rows, const DeviceGraph& more,
           std::span<const Index> slots);
std::shared_ptr<DeviceGraph> narrow(Device& device, const DeviceGraph& graph, std::size_t k);
void download_graph(Device& device, const DeviceGraph& graph, std::span<const Index> rows,
                    std::span<Index> indices, std::span<float> values);
void interpolate(Device& device, const DeviceGraph& graph, MatrixView map,
                 std::span<float> medians);
void count_entries(Device& device, const DeviceEdges& edges, std::span<const Index> rows,
                   std::span<std::uint64_t> counts);
DeviceEdges select_edges(Device& device, const DeviceEdges& edges, std::span<const Index> rows,
                         std::span<const std::uint64_t> offsets);

// affinities.cu
detail::Conditionals calibrate(Device& device, const DeviceGraph& graph,
                               const detail::Calibration& how);
std::shared_ptr<DeviceEdges> symmetrise(Device& device, std::shared_ptr<DeviceGraph> graph,
                                        const detail::GraphShare& share);
std::shared_ptr<DeviceEdges> upload_edges(Device& device, std::span<const std::uint64_t> offsets,
                                          std::span<const Index> indices,
                                          std::span<const float> weights);
void download_edges(Device& device, const DeviceEdges& edges, std::uint64_t from,
                    std::span<Index> indices, std::span<float> weights);

// stepper.cu
std::unique_ptr<detail::Stepper> make_stepper(Device& device, FftCache& ffts, DeviceEdges edges,
                                              const detail::StepperSetup& setup);

}  // namespace warpsne::gpu
