#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/engine/memory_estimate.hpp"
#include "host/engine/start.hpp"
#include "host/engine/validation.hpp"
#include "host/supplied/adopt.hpp"
#include "host/supplied/clean.hpp"
#include "warpsne/supplied.hpp"

namespace warpsne {
namespace {

using detail::Context;
using detail::Skeleton;

void refuse_if(bool given, const char* option, const char* because) {
  if (given) throw InputError(fmt::format("{} cannot apply to {}; leave it out", option, because));
}

/// Checks all that can be checked before the structure itself is looked at.
Embedding checked_beginning(std::size_t rows, const Options& options) {
  constexpr const char* featureless = "a supplied graph or matrix, which has no features";
  const SearchOptions usual;
  refuse_if(options.pca.has_value(), "PCA", featureless);
  refuse_if(options.search.metric != usual.metric, "a metric", featureless);
  refuse_if(options.search.method != usual.method || options.search.recall != usual.recall,
            "a search setting", featureless);
  detail::check_before_work({nullptr, rows, 1}, options);
  return {.report = {.seed = options.seed, .start = options.start.kind}};
}

Matrix start_without_features(Engine& engine, std::size_t rows, const Options& options,
                              const std::function<Matrix()>& coordinates) {
  if (options.start.kind == StartKind::supplied) return Matrix(options.start.positions);
  Context& context = *engine.context();
  detail::Stage stage(context, "start");
  Matrix start = options.start.kind == StartKind::pca
                     ? engine.start(coordinates(), options.dims, {}, options.seed)
                     : detail::random_start(context, rows, options.dims, options.seed);
  stage.finish();
  return start;
}

/// The median row's number of neighbours.
int usual_length(const NeighbourLists& lists) {
  std::vector<int> lengths(lists.rows);
  for (std::size_t at = 0; at < lists.indices.size(); ++at) {
    lengths[at / lists.k] += lists.indices[at] != no_neighbour;
  }
  const auto median = lengths.begin() + static_cast<std::ptrdiff_t>(lists.rows / 2);
  std::ranges::nth_element(lengths, median);
  return *median;
}

/// The perplexities that lists of this length can carry. `wanted` is what the options ask for.
std::vector<double> perplexities_for(Context& context, const NeighbourLists& lists,
                                     const Options& options, const Neighbourhood& wanted) {
  const int length = usual_length(lists);
  const double largest = wanted.perplexities.back();
  if (length >= wanted.k) {
    if (wanted.shrunk) context.notice(wanted.shrunk_notice());
    return wanted.perplexities;
  }
  const double fitting = std::max(1.0, length / 3.0);
  const std::string problem =
      fmt::format("the graph has {} neighbours for most rows, and perplexity {:.4g} wants {}",
                  length, largest, wanted.k);
  const std::string remedy = fmt::format(
      "recompute the graph with {}, embed the data itself, or ask for uniform weights", wanted.k);
  if (options.perplexities.empty()) {
    context.notice(fmt::format("{}, so {:.4g} is used; otherwise {}", problem, fitting, remedy));
    return {fitting};
  }
  if (largest >= length && largest > 1) {
    throw InputError(
        fmt::format("{}; lower the perplexity to about {:.4g}, {}", problem, fitting, remedy));
  }
  context.notice(fmt::format("{}, so its weights are flatter than usual", problem));
  return wanted.perplexities;
}

void check_lists(NeighbourLists& lists, const Options& options, const DistanceOptions& distances) {
  if (options.neighbours && static_cast<std::size_t>(*options.neighbours) > lists.k) {
    throw InputError(fmt::format("{} neighbours were asked for, but the graph has at most {}",
                                 *options.neighbours, lists.k));
  }
  if (!distances.squared) return;
  for (float& distance : lists.distances) distance = std::sqrt(distance);
}

/// `Source` is anything that `clean_lists` takes.
template <class Source>
Job prepare_from_lists(const Source& source, std::size_t rows, const Options& options,
                       const DistanceOptions& distances, const Observer& observer) {
  Embedding result = checked_beginning(rows, options);
  refuse_if(distances.uniform && !options.perplexities.empty(), "a perplexity", "uniform weights");
  const Neighbourhood wanted = resolve_neighbourhood(rows, options);
  Engine engine(options.resources, observer, rows);
  Context& context = *engine.context();
  detail::Stage stage(context, "graph");
  NeighbourLists lists = detail::clean_lists(context, source, wanted.k);
  check_lists(lists, options, distances);
  result.report.estimated_memory =
      detail::descent_bytes(rows, lists.k, options.dims) + 8 * lists.indices.size();
  context.require_memory(result.report.estimated_memory, "use fewer neighbours");
  result.report.search = {.neighbours = lists.k, .supplied = true};
  const Skeleton skeleton(lists);
  stage.finish();

  const Matrix start = start_without_features(engine, rows, options, [&] {
    if constexpr (std::is_same_v<Source, MatrixView>) {
      return detail::landmark_coordinates(source, distances.squared, options.seed);
    }
    return skeleton.coordinates(options.seed, context.workers());
  });
  if (options.keep_neighbours > 0) {
    result.neighbours = detail::clean_lists(context, lists, options.keep_neighbours);
  }
  Affinities affinities =
      distances.uniform ? detail::adopt_uniform(engine, lists, skeleton)
                        : engine.affinities(detail::adopt_graph(engine, lists, skeleton),
                                            perplexities_for(context, lists, options, wanted));
  lists = {};
  return prepare(std::move(engine), std::move(affinities), start, options.descent,
                 std::move(result));
}

}  // namespace

Job prepare_from_graph(const NeighbourLists& lists, const Options& options,
                       const DistanceOptions& distances, const Observer& observer) {
  return prepare_from_lists(lists, lists.rows, options, distances, observer);
}

Job prepare_from_graph(const SparseMatrix& graph, const Options& options,
                       const DistanceOptions& distances, const Observer& observer) {
  return prepare_from_lists(graph, graph.rows(), options, distances, observer);
}

Job prepare_from_distances(MatrixView matrix, const Options& options,
                           const DistanceOptions& distances, const Observer& observer) {
  return prepare_from_lists(matrix, matrix.rows, options, distances, observer);
}

Job prepare_from_affinities(const SparseMatrix& matrix, const Options& options,
                            const Observer& observer) {
  const std::size_t rows = matrix.rows();
  Embedding result = checked_beginning(rows, options);
  refuse_if(!options.perplexities.empty(), "a perplexity", "supplied affinities");
  refuse_if(options.neighbours.has_value(), "a number of neighbours", "supplied affinities");
  Engine engine(options.resources, observer, rows);
  Context& context = *engine.context();
  result.report.estimated_memory =
      detail::descent_bytes(rows, matrix.values.size() / rows + 1, options.dims) +
      8 * matrix.values.size();
  context.require_memory(result.report.estimated_memory, "supply a sparser matrix");
  detail::Stage stage(context, "affinities");
  SparseMatrix weights = detail::clean_affinities(context, matrix);
  const Skeleton skeleton(weights, context.workers());
  Affinities affinities = detail::adopt_affinities(engine, weights, skeleton);
  weights = {};
  stage.finish();
  const Matrix start = start_without_features(
      engine, rows, options, [&] { return skeleton.coordinates(options.seed, context.workers()); });
  return prepare(std::move(engine), std::move(affinities), start, options.descent,
                 std::move(result));
}

}  // namespace warpsne
