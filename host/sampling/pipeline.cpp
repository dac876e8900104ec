#include "host/sampling/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/engine/context.hpp"
#include "host/engine/features.hpp"
#include "host/engine/fingerprint.hpp"
#include "host/engine/pca.hpp"
#include "host/engine/start.hpp"
#include "host/engine/validation.hpp"
#include "warpsne/detail/random_rows.hpp"

namespace warpsne::detail {

SamplePipeline::SamplePipeline(MatrixView all, SampleOptions sample_options, Options full_options,
                               const Observer& observer)
    : data_(all),
      sample_(std::move(sample_options)),
      options_(std::move(full_options)),
      recipe_(resolve_recipe(data_, sample_, options_)),
      origin_{fingerprint(data_), options_.search.metric, recipe_.pca},
      engine_(options_.resources, observer, data_.rows),
      graph_(engine_, data_.rows, sample_, options_, origin_) {
  if (sample_.scale_perplexity && !options_.perplexities.empty()) {
    throw InputError("the full perplexity can be given or scaled from the sample's, not both");
  }
  check_before_work(data_, full_stage({}));
  check_range("the sample's number of steps", sample_.steps.value_or(0), 0, 1e7);
  for (const std::string& notice : recipe_.notices) context().notice(notice);
}

Options SamplePipeline::sample_stage(std::span<const double> perplexities) const {
  if (perplexities.empty()) perplexities = recipe_.sample_perplexities;
  return {.resources = options_.resources,
          .dims = options_.dims,
          .perplexities = {perplexities.begin(), perplexities.end()},
          .search = options_.search,
          .descent = recipe_.sample_descent};
}

Options SamplePipeline::full_stage(std::span<const double> perplexities) const {
  Options stage = options_;
  stage.pca = recipe_.pca;
  stage.perplexities.assign(perplexities.begin(), perplexities.end());
  stage.descent = recipe_.full_descent;
  return stage;
}

std::vector<double> SamplePipeline::full_perplexities(std::span<const double> of_sample,
                                                      std::size_t sampled_rows) const {
  return sample_.scale_perplexity ? scaled_perplexities(of_sample, sampled_rows, data_.rows)
                                  : options_.perplexities;
}

Neighbourhood SamplePipeline::plan_sample(std::span<const double> perplexities) {
  const Options stage = sample_stage(perplexities);
  Neighbourhood near;
  try {
    near = resolve_neighbourhood(recipe_.count, stage);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in the sample of {} rows: {}", recipe_.count, error.what()));
  }
  if (near.shrunk) {
    context().notice(fmt::format("the sample has only {} rows, so its perplexity is {:.3g}",
                                 recipe_.count, near.perplexities.front()));
  }
  // The lists, their transpose and their union, on the host.
  const std::size_t paths = 40 * data_.rows * static_cast<std::size_t>(graph_.path_width());
  const std::size_t bytes = estimate_memory(recipe_.count, data_.cols, stage) + paths;
  context().require_memory(bytes, "use a smaller sample, sample perplexity or graph");
  estimated_memory_ = std::max(estimated_memory_, bytes);
  return near;
}

Neighbourhood SamplePipeline::plan_full(std::span<const double> perplexities) {
  const Options stage = full_stage(perplexities);
  const Neighbourhood near = resolve_neighbourhood(data_.rows, stage);
  if (near.shrunk) {
    context().notice(
        fmt::format("the default perplexity is too large for {} neighbours, so {:.4g} is used",
                    near.k, near.perplexities.front()));
  }
  graph_.reserve(near.k);
  const std::size_t wider = graph_.width() > near.k ? 8 * data_.rows * graph_.width() : 0;
  const std::size_t bytes = estimate_memory(data_.rows, data_.cols, stage) + wider;
  context().require_memory(bytes, "use a lower perplexity or fewer rows");
  estimated_memory_ = std::max(estimated_memory_, bytes);
  return near;
}

MatrixView SamplePipeline::features() {
  if (checked_) return pca_ ? reduced_.view() : data_;
  // Checked as a whole, so that a message counts the data's rows and not the sample's.
  require_variation(context(), upload_features(context(), data_, origin_.metric));
  if (recipe_.pca) {
    pca_ = fit_pca(context(), data_, *recipe_.pca, options_.seed, origin_.metric);
    reduced_ = engine_.project(data_, *pca_);
  }
  const MatrixView searched = pca_ ? reduced_.view() : data_;
  if (const Metric metric = options_.search.metric;
      MetricSpace{metric}.scaling() != RowScaling::none) {
    searchable(context(), upload_features(context(), searched, metric), metric);
  }
  checked_ = true;
  return searched;
}

Engine SamplePipeline::sample_engine() {
  Resources resources = options_.resources;
  if (engine_.report().device == "cpu") resources.device = Device::cpu;
  Context& outer = context();
  return Engine(
      resources,
      {.progress = [&outer](std::string_view, double fraction) { outer.heartbeat(fraction); },
       .notice =
           [&outer](std::string_view text) {
             outer.notice(fmt::format("in the sample: {}", text));
           },
       .cancelled = outer.observer().cancelled},
      recipe_.count);
}

SampleMap SamplePipeline::draw(std::span<const double> perplexities,
                               std::optional<std::uint64_t> seed) {
  return {.data_rows = data_.rows,
          .fingerprint = origin_.fingerprint,
          .rows = random_rows(data_.rows, recipe_.count, seed.value_or(options_.seed)),
          .perplexities = plan_sample(perplexities).perplexities,
          .graph = sample_.graph,
          .metric = origin_.metric,
          .pca = origin_.pca};
}

void SamplePipeline::prepare_for(SampleGraphKind kind) {
  // Rows of the full start, so that every sample of one data set lies the same way up.
  if (start_.rows() == 0) {
    const Features points = upload_features(context(), features(), origin_.metric);
    start_ = make_start(context(), searchable(context(), points, origin_.metric), options_.dims,
                        options_.start, options_.seed);
  }
  if (graph_.awaits_saving()) {
    if (graph_.width() == 0) plan_full(options_.perplexities);
    graph_.obtain(features());
  }
  if (kind != SampleGraphKind::direct) graph_.paths(features(), kind);
}

Affinities SamplePipeline::sample_affinities(Engine& inner, const SampleMap& drawn) {
  if (drawn.graph == SampleGraphKind::direct) {
    const int k = resolve_neighbourhood(recipe_.count, {.perplexities = drawn.perplexities}).k;
    return inner.affinities(
        inner.neighbours(select_rows(features(), drawn.rows), k, options_.search, options_.seed),
        drawn.perplexities);
  }
  const SampleAffinities found =
      warpsne::sample_affinities(inner, graph_.paths(features(), drawn.graph), features(),
                                 drawn.rows, drawn.perplexities, options_.search);
  if (found.short_rows > 0) {
    context().notice(fmt::format(
        "{} sampled rows lie in parts of the graph with fewer than {} other sampled rows; {} of "
        "them had none, and were searched directly",
        found.short_rows, found.neighbours, found.lone_rows));
  }
  return inner.affinities(found.matrix);
}

void SamplePipeline::descend(Engine& inner, Affinities affinities, SampleMap& drawn) const {
  Optimiser optimiser = inner.optimiser(std::move(affinities), select_rows(start_, drawn.rows),
                                        recipe_.sample_descent);
  optimiser.run();
  drawn.map = optimiser.map();
  drawn.kl_divergence = optimiser.report().kl_divergence;
}

Matrix SamplePipeline::extrapolate(const SampleMap& sample_map) {
  check_sample_map(sample_map);
  check_origin({sample_map.data_rows == data_.rows ? sample_map.fingerprint : 0, sample_map.metric,
                sample_map.pca},
               origin_, "the sample map");
  const MatrixView points = features();
  Stage stage(context(), "extrapolation");
  if (anchored_rows_ != sample_map.rows) {
    const auto k = static_cast<int>(std::min<std::size_t>(recipe_.anchors, sample_map.rows.size()));
    anchors_ = engine_.search(points, select_rows(points, sample_map.rows), k, options_.search,
                              options_.seed);
    anchored_rows_ = sample_map.rows;
  }
  Matrix map = engine_.interpolate(anchors_, sample_map.map);
  for (std::size_t i = 0; i < sample_map.rows.size(); ++i) {
    std::ranges::copy(sample_map.map.row(i), map.row(sample_map.rows[i]).begin());
  }
  stage.finish();
  return map;
}

Job SamplePipeline::refine(const SampleMap& sample_map, std::span<const double> perplexities,
                           bool last) {
  if (sample_map.map.cols() != static_cast<std::size_t>(options_.dims)) {
    throw InputError(fmt::format("the sample map has {} dimensions, so the full map cannot have {}",
                                 sample_map.map.cols(), options_.dims));
  }
  const Neighbourhood near = plan_full(
      perplexities.empty() ? full_perplexities(sample_map.perplexities, sample_map.rows.size())
                           : std::vector(perplexities.begin(), perplexities.end()));
  Matrix map = extrapolate(sample_map);
  if (recipe_.start_deviation) rescale(map, *recipe_.start_deviation);
  if (last) anchors_ = {};
  Embedding result = describe(sample_map);
  if (options_.keep_neighbours > 0) {
    result.neighbours =
        graph_.nearest(features(), std::min(options_.keep_neighbours, near.k)).lists();
  }
  Affinities affinities = graph_.affinities(features(), near, last);
  result.report.search = graph_.report();
  result.report.search.neighbours = near.k;
  return prepare(engine_, std::move(affinities), map, recipe_.full_descent, std::move(result));
}

Embedding SamplePipeline::describe(const SampleMap& sample_map) const {
  Embedding result{.pca = pca_};
  Report& report = result.report;
  report.columns = data_.cols;
  report.seed = options_.seed;
  report.pca = recipe_.pca;
  if (pca_) report.explained_variance = pca_->explained_variance;
  report.start = options_.start.kind;
  report.estimated_memory = estimated_memory_;
  report.sample = {.preset = std::string(name_of(sample_.preset)),
                   .rows = sample_map.rows.size(),
                   .perplexities = sample_map.perplexities,
                   .graph = std::string(name_of(sample_map.graph)),
                   .anchors = recipe_.anchors,
                   .kl_divergence = sample_map.kl_divergence};
  return result;
}

}  // namespace warpsne::detail
