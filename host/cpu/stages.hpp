#pragma once

// The operations of detail::Backend, which documents them. Each group lives in the named file.

#include <memory>
#include <span>
#include <vector>

#include "host/cpu/values.hpp"

namespace warpsne::cpu {

// points.cpp
detail::ColumnSummary summarise(const Workers& workers, MatrixView points);
Matrix transform(const Workers& workers, MatrixView points, const detail::RowTransform& how);
void interpolate(const Workers& workers, const HostGraph& graph, MatrixView map,
                 std::span<float> medians);

// products.cpp
Matrix multiply(const Workers& workers, MatrixView a, std::span<const float> centre, MatrixView b);
std::vector<double> cross(const Workers& workers, MatrixView a, std::span<const float> centre,
                          const MatrixView* b);

// lists.cpp
std::shared_ptr<HostLists> make_lists(const Workers& workers, MatrixView points,
                                      const detail::Grouping& grouping);
std::shared_ptr<HostLists> borrow_lists(MatrixView points, const detail::Grouping& grouping);

// search.cpp
std::shared_ptr<HostGraph> search(const Workers& workers, MatrixView queries,
                                  const HostLists& lists, const detail::Search& search);

// pair_search.cpp
detail::PairsFound search_pairs(const Workers& workers, MatrixView points, const HostLists& lists,
                                detail::PairSearch search);

// graphs.cpp
std::shared_ptr<HostGraph> narrow(const Workers& workers, const HostGraph& graph, std::size_t k);
void merge(const Workers& workers, HostGraph& graph, std::span<const Index> rows,
           const HostGraph& more, std::span<const Index> slots);

// affinities.cpp
detail::Conditionals calibrate(const Workers& workers, std::shared_ptr<HostGraph> graph,
                               const detail::Calibration& how);

// symmetrise.cpp
std::shared_ptr<HostEdges> symmetrise(const Workers& workers, std::shared_ptr<HostGraph> graph,
                                      const detail::GraphShare& share);

// stepper.cpp
std::unique_ptr<detail::Stepper> make_stepper(const Workers& workers,
                                              std::shared_ptr<HostEdges> edges,
                                              const detail::StepperSetup& setup);

}  // namespace warpsne::cpu
