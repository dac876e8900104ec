#include "warpsne/embed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/engine/pca.hpp"
#include "host/engine/repulsion_policy.hpp"
#include "host/engine/schedule.hpp"
#include "host/engine/start.hpp"
#include "host/engine/validation.hpp"
#include "host/search/neighbours.hpp"

namespace warpsne {
namespace {

constexpr double default_perplexity = 30;
constexpr double neighbours_per_perplexity = 3;

/// The points that are searched: the data, reduced if asked, and prepared for the metric.
detail::Features search_space(detail::Context& context, MatrixView data, const Options& options,
                              Embedding& result) {
  const Metric metric = options.search.metric;
  detail::Features features = upload_features(context, data, metric);
  require_variation(context, features);
  if (options.pca) {
    detail::Stage stage(context, "pca");
    stage.part(0.8);
    const Pca& pca =
        result.pca.emplace(fit_pca(context, features, *options.pca, options.seed, metric));
    stage.part(1);
    features = reduced_features(context, features, pca);
    result.report.explained_variance = pca.explained_variance;
    stage.finish();
  }
  if (detail::MetricSpace{metric}.scaling() == detail::RowScaling::none) return features;
  features = searchable(context, features, metric);
  if (features.summary.low == features.summary.high) {
    throw InputError(fmt::format(
        "all rows are equal by the {} metric, so there is nothing to map; choose another metric",
        name_of(metric)));
  }
  return features;
}

}  // namespace

void detail::check_before_work(MatrixView data, const Options& options) {
  check_shape(data.rows, data.cols, 2);
  check_dims(options.dims);
  check(options.search);
  check(options.descent);
  check_range("the number of neighbours to keep", options.keep_neighbours, 0, 1e9);
  // An unknown perplexity gives the longest run that the data could.
  [[maybe_unused]] const Schedule longest(options.descent.schedule, {data.rows});
  if (options.start.kind == StartKind::supplied) {
    check_start(options.start.positions, data.rows, options.dims);
  } else if (options.start.positions.data != nullptr) {
    throw InputError("start positions were given, but the start is not `supplied`; set it so");
  }
}

std::string Neighbourhood::shrunk_notice() const {
  return fmt::format(
      "the default perplexity of {:g} is too large for {} neighbours, so {:.4g} is used",
      default_perplexity, k, perplexities[0]);
}

Neighbourhood resolve_neighbourhood(std::size_t rows, const Options& options) {
  detail::check_shape(rows, 1, 2);
  const auto others = static_cast<double>(rows - 1);
  if (options.neighbours)
    detail::check_range("the number of neighbours", *options.neighbours, 1, others);
  const double most = options.neighbours ? *options.neighbours : others;
  Neighbourhood result{options.perplexities};
  if (result.perplexities.empty()) {
    const double fitting = std::max(1.0, most / neighbours_per_perplexity);
    result.shrunk = fitting < default_perplexity;
    result.perplexities = {std::min(fitting, default_perplexity)};
  }
  detail::check_perplexities(result.perplexities, static_cast<std::size_t>(most));
  std::ranges::sort(result.perplexities);
  const double usual = std::floor(neighbours_per_perplexity * result.perplexities.back() + 1e-9);
  result.k = options.neighbours.value_or(static_cast<int>(std::min(usual, others)));
  return result;
}

Job prepare(MatrixView data, const Options& options, const Observer& observer) {
  Embedding result;
  Report& report = result.report;
  report.estimated_memory = estimate_memory(data.rows, data.cols, options);
  detail::check_before_work(data, options);
  const Neighbourhood neighbourhood = resolve_neighbourhood(data.rows, options);
  report.columns = data.cols;
  report.seed = options.seed;
  report.pca = options.pca;
  report.start = options.start.kind;

  Engine engine(options.resources, observer, data.rows);
  detail::Context& context = *engine.context();
  context.require_memory(report.estimated_memory,
                         "lower the perplexity, embed a sample, or use a machine with more memory");
  if (neighbourhood.shrunk) context.notice(neighbourhood.shrunk_notice());
  const detail::MapShape shape(context.backend(), data.rows, options.dims,
                               options.descent.degrees_of_freedom);
  context.backend().expect_meshes(options.dims, likely_meshes(shape));

  detail::Features features = search_space(context, data, options, result);
  const Matrix start = make_start(context, features, options.dims, options.start, options.seed);
  NeighbourGraph graph =
      find_neighbours(engine.context(), features,
                      {static_cast<std::size_t>(neighbourhood.k), options.search, options.seed});
  features = {};
  report.search = graph.report();
  if (options.keep_neighbours > 0) {
    result.neighbours =
        engine.narrow(graph, std::min(options.keep_neighbours, neighbourhood.k)).lists();
  }
  Affinities affinities = engine.affinities(std::move(graph), neighbourhood.perplexities);
  return prepare(std::move(engine), std::move(affinities), start, options.descent,
                 std::move(result));
}

Job prepare(Engine engine, Affinities affinities, MatrixView start, const DescentOptions& options,
            Embedding result) {
  result.sigma = affinities.sigma();
  result.report.affinities = affinities.report();
  result.report.rows = start.rows;
  result.report.dims = static_cast<int>(start.cols);
  if (const auto& tell = engine.context()->observer().outset) {
    tell({affinities, start, options, result});
  }
  Optimiser optimiser = engine.optimiser(std::move(affinities), start, options);
  return {std::move(engine), std::move(optimiser), std::move(result)};
}

Embedding finish(Job job) {
  job.optimiser.run();
  Embedding result = std::move(job.result);
  Report& report = result.report;
  detail::Stage stage(*job.engine.context(), "checks");
  report.descent = job.optimiser.report();
  result.cost = job.optimiser.cost();
  result.map = job.optimiser.map();
  stage.finish();

  Report run = job.engine.report();
  report.device = std::move(run.device);
  report.device_name = std::move(run.device_name);
  report.threads = run.threads;
  report.ranks = run.ranks;
  report.stages.insert(report.stages.end(), run.stages.begin(), run.stages.end());
  report.seconds += run.seconds;
  report.peak_memory = run.peak_memory;
  report.peak_device_memory = run.peak_device_memory;
  report.notices.insert(report.notices.end(), run.notices.begin(), run.notices.end());
  return result;
}

Embedding embed(MatrixView data, const Options& options, const Observer& observer) {
  return finish(prepare(data, options, observer));
}

}  // namespace warpsne
