#include <cmath>

#include "cuda/runtime/workspace.hpp"
#include "cuda/stages/stages.hpp"
#include "warpsne/errors.hpp"

namespace warpsne::gpu {
namespace {

using detail::Edges;
using detail::Graph;
using detail::Lists;
using detail::Points;

const DevicePoints& own(const Points& points) { return static_cast<const DevicePoints&>(points); }
const DeviceLists& own(const Lists& lists) { return static_cast<const DeviceLists&>(lists); }
const DeviceGraph& own(const Graph& graph) { return static_cast<const DeviceGraph&>(graph); }
const DeviceEdges& own(const Edges& edges) { return static_cast<const DeviceEdges&>(edges); }

DeviceEdges take_or_copy(const std::shared_ptr<Edges>& edges) {
  if (edges.use_count() == 1) return std::move(static_cast<DeviceEdges&>(*edges));
  return {own(*edges).offsets.clone(), own(*edges).entries.clone()};
}

/// In nanoseconds of one multiprocessor. They are estimates, from counts of instructions and bytes
/// and an H100's data sheet. Each mesh size needs cuFFT plans and a graph, so there are few.
detail::RepulsionCosts estimated_costs(int dims, std::size_t multiprocessors) {
  // A kernel takes some microseconds however little it does, and holds up the whole card.
  const double launch = 3000 * static_cast<double>(multiprocessors);
  const detail::RepulsionCosts all[] = {{256, 65536, 1, 6 * launch, 7, 5, 16 * launch, 30, 0.16},
                                        {64, 4096, 1, 8 * launch, 13, 13, 16 * launch, 35, 0.18},
                                        {32, 256, 2, 10 * launch, 34, 45, 16 * launch, 50, 0.2}};
  detail::RepulsionCosts costs = all[dims - 1];
  constexpr int most_usual_nodes = 1024;
  while (costs.usual_nodes < most_usual_nodes &&
         costs.node * std::pow(2 * costs.usual_nodes, dims) < costs.mesh) {
    costs.usual_nodes *= 2;
  }
  return costs;
}

class CudaBackend final : public detail::Backend {
 public:
  explicit CudaBackend(detail::Heartbeat heartbeat)
      : workspace_(Workspace::open(std::move(heartbeat))) {
    prove_card_works(device_);
  }

  detail::DeviceInfo info() const override {
    const CurrentCard card;
    return device_.info();
  }

  std::shared_ptr<Points> upload(MatrixView matrix) override {
    const CurrentCard card;
    return upload_points(device_, matrix);
  }
  void download(const Points& points, std::span<float> values) override {
    const CurrentCard card;
    own(points).values.download(values);
  }
  detail::ColumnSummary summarise(const Points& points) override {
    const CurrentCard card;
    return gpu::summarise(device_, own(points));
  }
  std::shared_ptr<Points> transform(const Points& points,
                                    const detail::RowTransform& how) override {
    const CurrentCard card;
    return gpu::transform(device_, own(points), how);
  }

  std::shared_ptr<Points> multiply(const Points& a, std::span<const float> centre,
                                   MatrixView b) override {
    const CurrentCard card;
    return gpu::multiply(device_, own(a), centre, b);
  }
  std::vector<double> cross(const Points& a, std::span<const float> centre,
                            const Points* b) override {
    const CurrentCard card;
    return gpu::cross(device_, workspace_->blas, own(a), centre, b != nullptr ? &own(*b) : nullptr);
  }

  std::shared_ptr<Lists> make_lists(const Points& points, const detail::Grouping& lists) override {
    const CurrentCard card;
    return gpu::make_lists(device_, own(points), lists);
  }
  std::shared_ptr<Lists> borrow_lists(const Points& points,
                                      const detail::Grouping& lists) override {
    const CurrentCard card;
    return gpu::borrow_lists(device_, own(points), lists);
  }
  std::shared_ptr<Graph> search(const Points& queries, const Lists& lists,
                                const detail::Search& request) override {
    const CurrentCard card;
    if (request.rough) {
      return gpu::search_roughly(device_, workspace_->blas, own(queries), own(lists), request);
    }
    return gpu::search(device_, own(queries), own(lists), request);
  }
  bool multiplies_bytes() const override { return true; }
  detail::PairsFound search_pairs(const Points& points, const Lists& lists,
                                  detail::PairSearch request) override {
    const CurrentCard card;
    return gpu::search_pairs(device_, workspace_->blas, own(points), own(lists), request);
  }
  void merge(Graph& graph, std::span<const Index> rows, const Graph& more,
             std::span<const Index> slots) override {
    const CurrentCard card;
    gpu::merge(device_, static_cast<DeviceGraph&>(graph), rows, own(more), slots);
  }
  std::shared_ptr<Graph> narrow(const Graph& graph, std::size_t k) override {
    const CurrentCard card;
    return gpu::narrow(device_, own(graph), k);
  }
  std::shared_ptr<Graph> upload(std::size_t k, std::span<const Index> indices,
                                std::span<const float> values) override {
    const CurrentCard card;
    auto graph = std::make_shared<DeviceGraph>(device_, indices.size() / k, k);
    graph->indices->upload(indices);
    graph->values.upload(values);
    return graph;
  }
  void download(const Graph& graph, std::span<const Index> rows, std::span<Index> indices,
                std::span<float> values) override {
    const CurrentCard card;
    download_graph(device_, own(graph), rows, indices, values);
  }
  void interpolate(const Graph& graph, MatrixView map, std::span<float> medians) override {
    const CurrentCard card;
    gpu::interpolate(device_, own(graph), map, medians);
  }

  detail::Conditionals calibrate(std::shared_ptr<Graph> graph,
                                 const detail::Calibration& how) override {
    const CurrentCard card;
    return gpu::calibrate(device_, own(*graph), how);
  }
  std::shared_ptr<Edges> symmetrise(std::shared_ptr<Graph> conditionals,
                                    const detail::GraphShare& share) override {
    const CurrentCard card;
    return gpu::symmetrise(device_, std::static_pointer_cast<DeviceGraph>(std::move(conditionals)),
                           share);
  }
  std::shared_ptr<Edges> upload(std::span<const std::uint64_t> offsets,
                                std::span<const Index> indices,
                                std::span<const float> weights) override {
    const CurrentCard card;
    return upload_edges(device_, offsets, indices, weights);
  }
  void download(const Edges& edges, std::span<std::uint64_t> offsets, std::span<Index> indices,
                std::span<float> weights) override {
    const CurrentCard card;
    own(edges).offsets.download(offsets);
    download_edges(device_, own(edges), 0, indices, weights);
  }
  void download_rows(const Edges& edges, std::size_t, std::span<const std::uint64_t> offsets,
                     std::span<Index> indices, std::span<float> weights) override {
    const CurrentCard card;
    download_edges(device_, own(edges), offsets[0], indices, weights);
  }
  void count_entries(const Edges& edges, std::span<const Index> rows,
                     std::span<std::uint64_t> counts) override {
    const CurrentCard card;
    gpu::count_entries(device_, own(edges), rows, counts);
  }
  void download_listed(const Edges& edges, std::span<const Index> rows,
                       std::span<const std::uint64_t> offsets, std::span<Index> indices,
                       std::span<float> weights) override {
    const CurrentCard card;
    download_edges(device_, select_edges(device_, own(edges), rows, offsets), 0, indices, weights);
  }

  detail::RepulsionCosts repulsion_costs(int dims) const override {
    return estimated_costs(dims, device_.multiprocessors());
  }
  void expect_meshes(int dims, std::span<const int> nodes) override {
    const CurrentCard card;
    std::vector<int> lengths;
    for (const int count : nodes) lengths.push_back(2 * count);
    workspace_->ffts.plan_ahead(dims, std::move(lengths));
  }
  std::unique_ptr<detail::Stepper> make_stepper(std::shared_ptr<Edges> edges,
                                                const detail::StepperSetup& setup) override {
    const CurrentCard card;
    return gpu::make_stepper(device_, workspace_->ffts, take_or_copy(edges), setup);
  }

 private:
  Workspace::Lease workspace_;
  Device& device_ = workspace_->device;
};

std::unique_ptr<detail::Backend> open_backend(detail::Heartbeat heartbeat) {
  try {
    const CurrentCard card;
    return std::make_unique<CudaBackend>(std::move(heartbeat));
  } catch (const ResourceError& error) {
    // A card too full to start on is as good as none, and `auto` should pass it over.
    throw DeviceError(error.what());
  }
}

}  // namespace
}  // namespace warpsne::gpu

extern "C" [[gnu::visibility("default")]] const warpsne::detail::BackendModule*
warpsne_backend_module() {
  static const warpsne::detail::BackendModule entry{.open = warpsne::gpu::open_backend};
  return &entry;
}
