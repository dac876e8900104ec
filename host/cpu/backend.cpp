#include "host/cpu/backend.hpp"

#include <algorithm>
#include <numeric>

#include "host/cpu/coded_lists.hpp"
#include "host/cpu/instruction_set.hpp"
#include "host/cpu/lists.hpp"
#include "host/cpu/stages.hpp"

namespace warpsne::cpu {
namespace {

using detail::Edges;
using detail::Graph;
using detail::Lists;
using detail::Points;

MatrixView view_of(const Points& points) { return static_cast<const HostPoints&>(points).view; }
const HostGraph& on_host(const Graph& graph) { return static_cast<const HostGraph&>(graph); }

class CpuBackend final : public detail::Backend {
 public:
  explicit CpuBackend(Workers workers) : workers_(std::move(workers)) {}

  detail::DeviceInfo info() const override { return {"cpu", name_}; }

  std::shared_ptr<Points> upload(MatrixView matrix) override {
    return std::make_shared<HostPoints>(matrix);
  }
  void download(const Points& points, std::span<float> values) override {
    std::ranges::copy(view_of(points).values(), values.begin());
  }
  detail::ColumnSummary summarise(const Points& points) override {
    return cpu::summarise(workers_, view_of(points));
  }
  std::shared_ptr<Points> transform(const Points& points,
                                    const detail::RowTransform& how) override {
    return std::make_shared<HostPoints>(cpu::transform(workers_, view_of(points), how));
  }

  std::shared_ptr<Points> multiply(const Points& a, std::span<const float> centre,
                                   MatrixView b) override {
    return std::make_shared<HostPoints>(cpu::multiply(workers_, view_of(a), centre, b));
  }
  std::vector<double> cross(const Points& a, std::span<const float> centre,
                            const Points* b) override {
    if (b == nullptr) return cpu::cross(workers_, view_of(a), centre, nullptr);
    const MatrixView right = view_of(*b);
    return cpu::cross(workers_, view_of(a), centre, &right);
  }

  std::shared_ptr<Lists> make_lists(const Points& points, const detail::Grouping& lists) override {
    return cpu::make_lists(workers_, view_of(points), lists);
  }
  std::shared_ptr<Lists> borrow_lists(const Points& points,
                                      const detail::Grouping& lists) override {
    return cpu::borrow_lists(view_of(points), lists);
  }
  std::shared_ptr<Graph> search(const Points& queries, const Lists& lists,
                                const detail::Search& search) override {
    return cpu::search(workers_, view_of(queries), static_cast<const HostLists&>(lists), search);
  }
  bool multiplies_bytes() const override { return CodedLists::available(); }
  detail::PairsFound search_pairs(const Points& points, const Lists& lists,
                                  detail::PairSearch search) override {
    return cpu::search_pairs(workers_, view_of(points), static_cast<const HostLists&>(lists),
                             std::move(search));
  }
  void merge(Graph& graph, std::span<const Index> rows, const Graph& more,
             std::span<const Index> slots) override {
    cpu::merge(workers_, static_cast<HostGraph&>(graph), rows, on_host(more), slots);
  }
  std::shared_ptr<Graph> narrow(const Graph& graph, std::size_t k) override {
    return cpu::narrow(workers_, on_host(graph), k);
  }
  std::shared_ptr<Graph> upload(std::size_t k, std::span<const Index> indices,
                                std::span<const float> values) override {
    auto graph = std::make_shared<HostGraph>(indices.size() / k, k);
    std::ranges::copy(indices, graph->indices.begin());
    std::ranges::copy(values, graph->values.begin());
    return graph;
  }
  void download(const Graph& graph, std::span<const Index> rows, std::span<Index> indices,
                std::span<float> values) override {
    const HostGraph& source = on_host(graph);
    const std::size_t k = graph.k;
    const std::size_t count = rows.empty() ? graph.rows : rows.size();
    workers_.blocks(count, 4096, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t from = (rows.empty() ? i : rows[i]) * k;
        if (!indices.empty()) std::copy_n(&source.indices[from], k, &indices[i * k]);
        if (!values.empty()) std::copy_n(&source.values[from], k, &values[i * k]);
      }
    });
  }
  void interpolate(const Graph& graph, MatrixView map, std::span<float> medians) override {
    cpu::interpolate(workers_, on_host(graph), map, medians);
  }

  detail::Conditionals calibrate(std::shared_ptr<Graph> graph,
                                 const detail::Calibration& how) override {
    return cpu::calibrate(workers_, writable(std::move(graph)), how);
  }
  std::shared_ptr<Edges> symmetrise(std::shared_ptr<Graph> conditionals,
                                    const detail::GraphShare& share) override {
    return cpu::symmetrise(workers_, writable(std::move(conditionals)), share);
  }
  std::shared_ptr<Edges> upload(std::span<const std::uint64_t> offsets,
                                std::span<const Index> indices,
                                std::span<const float> weights) override {
    auto edges = std::make_shared<HostEdges>();
    edges->rows = offsets.size() - 1;
    edges->count = indices.size();
    edges->graph = std::make_shared<HostGraph>(edges->rows, 0);
    edges->further = Buffer<LooseEdge>(indices.size());
    edges->further_begin = Buffer<std::uint64_t>(offsets);
    edges->further_count = Buffer<Index>(edges->rows);
    workers_.blocks(edges->rows, 4096, [&](std::size_t begin, std::size_t end, int) {
      for (std::size_t row = begin; row < end; ++row) {
        edges->further_count[row] = static_cast<Index>(offsets[row + 1] - offsets[row]);
      }
      for (std::size_t e = offsets[begin]; e < offsets[end]; ++e) {
        edges->further[e] = {indices[e], weights[e], 0};
      }
    });
    return edges;
  }
  void download(const Edges& edges, std::span<std::uint64_t> offsets, std::span<Index> indices,
                std::span<float> weights) override {
    offsets[0] = 0;
    count_entries(edges, {}, offsets.subspan(1));
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    if (!indices.empty() || !weights.empty()) download_rows(edges, 0, offsets, indices, weights);
  }
  void download_rows(const Edges& edges, std::size_t first_row,
                     std::span<const std::uint64_t> offsets, std::span<Index> indices,
                     std::span<float> weights) override {
    copy_rows(
        edges, [&](std::size_t i) { return first_row + i; }, offsets, indices, weights);
  }
  void count_entries(const Edges& edges, std::span<const Index> rows,
                     std::span<std::uint64_t> counts) override {
    workers_.blocks(counts.size(), 256, [&](std::size_t i, std::size_t end, int) {
      for (; i < end; ++i) {
        std::uint64_t count = 0;
        static_cast<const HostEdges&>(edges).for_row(row_at(rows, i),
                                                     [&](Index, float) { ++count; });
        counts[i] = count;
      }
    });
  }
  void download_listed(const Edges& edges, std::span<const Index> rows,
                       std::span<const std::uint64_t> offsets, std::span<Index> indices,
                       std::span<float> weights) override {
    copy_rows(
        edges, [&](std::size_t i) { return rows[i]; }, offsets, indices, weights);
  }

  /// In processor cycles, fitted to profiles of the benchmark sets.
  detail::RepulsionCosts repulsion_costs(int dims) const override {
    constexpr detail::RepulsionCosts costs[] = {{256, 65536, 3, 1.5e5, 40, 8, 0, 80, 0.5},
                                                {64, 4096, 3, 1.5e5, 5, 20, 0, 120, 0.5},
                                                {32, 320, 3, 1.5e5, 14, 80, 0, 300, 0.5}};
    return costs[dims - 1];
  }
  std::unique_ptr<detail::Stepper> make_stepper(std::shared_ptr<Edges> edges,
                                                const detail::StepperSetup& setup) override {
    auto host_edges = std::static_pointer_cast<HostEdges>(edges);
    edges.reset();
    return cpu::make_stepper(workers_, std::move(host_edges), setup);
  }

 private:
  template <class RowOf>
  void copy_rows(const Edges& edges, const RowOf& row_of, std::span<const std::uint64_t> offsets,
                 std::span<Index> indices, std::span<float> weights) const {
    workers_.blocks(offsets.size() - 1, 256, [&](std::size_t i, std::size_t end, int) {
      for (std::size_t next = offsets[i] - offsets[0]; i < end; ++i) {
        static_cast<const HostEdges&>(edges).for_row(row_of(i), [&](Index index, float weight) {
          if (!indices.empty()) indices[next] = index;
          if (!weights.empty()) weights[next] = weight;
          ++next;
        });
      }
    });
  }

  Workers workers_;
  std::string name_ = choose_instruction_set();
};

}  // namespace

std::unique_ptr<detail::Backend> open_backend(detail::Workers workers) {
  return std::make_unique<CpuBackend>(std::move(workers));
}

}  // namespace warpsne::cpu
