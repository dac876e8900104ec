#include "host/sampling/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/engine/angular_pca.hpp"
#include "host/engine/context.hpp"
#include "host/engine/features.hpp"
#include "host/engine/start.hpp"
#include "host/engine/validation.hpp"
#include "host/search/memory_estimate.hpp"
#include "warpsne/detail/fingerprint.hpp"
#include "warpsne/detail/random_rows.hpp"

namespace warpsne::detail {

namespace {

/// The refinement's perplexity is not yet in question, so one that always fits stands in for it.
Options for_sample_alone(Options options, std::span<const double> perplexities) {
  if (!perplexities.empty())
    options.sample.perplexities.assign(perplexities.begin(), perplexities.end());
  if (options.perplexities.empty() && !options.multi_scale) {
    options.perplexities = {1};
    options.sample.scale_perplexity = false;
  }
  return options;
}

}  // namespace

SamplePipeline::SamplePipeline(Engine engine, const Input& input, Options given)
    : engine_(std::move(engine)),
      shape_(input.shape()),
      given_(std::move(given)),
      options_(resolved(for_sample_alone(given_, {}))),
      reduction_(input.sparse != nullptr || input.pca != nullptr
                     ? std::optional(reduce(engine_, input, options_))
                     : std::nullopt),
      data_(reduction_ ? reduction_->features.view() : input.dense),
      origin_{fingerprint(data_, context().workers().threads()), options_.search.metric,
              reduction_ ? std::nullopt : options_.pca},
      graph_(engine_, data_.rows, options_, origin_) {}

Options SamplePipeline::resolved(const Options& options) const {
  std::vector<std::string> notices;
  Options result = resolve(options, shape_, &notices);
  for (const std::string& notice : notices) context().notice(notice);
  return result;
}

void SamplePipeline::require_memory(const Footprint& bytes, const char* remedy) {
  context().expect({data_.rows, data_.cols, 0,
                    job_bytes(data_.rows, data_.cols, {.dims = options_.dims}).on_card});
  // A card keeps the features between the steps.
  const Footprint kept(0, uploaded_ ? 0 : data_.values().size_bytes());
  estimated_memory_ = std::max(estimated_memory_, context().require_memory(bytes + kept, remedy));
}

Options SamplePipeline::plan_sample(std::span<const double> perplexities) {
  Options options = resolved(for_sample_alone(given_, perplexities));
  const Options own{
      .dims = options.dims, .perplexities = options.sample.perplexities, .search = options.search};
  // The lists, their transpose and their union, on the host.
  const std::size_t paths = 40 * data_.rows * static_cast<std::size_t>(graph_.path_width());
  require_memory(job_bytes(options.sample.count.value_or(0), data_.cols, own) + paths,
                 "use a smaller sample, sample perplexity or graph");
  return options;
}

Options SamplePipeline::plan_full(std::span<const double> sample_perplexities,
                                  std::span<const double> perplexities, bool scale_perplexity) {
  Options options = given_;
  if (!sample_perplexities.empty()) {
    options.sample.perplexities.assign(sample_perplexities.begin(), sample_perplexities.end());
  }
  if (scale_perplexity || !perplexities.empty()) {
    options.perplexities.assign(perplexities.begin(), perplexities.end());
    options.multi_scale = false;
    options.sample.scale_perplexity = scale_perplexity;
  }
  options = resolved(options);
  const int k = options.neighbours.value_or(0);
  graph_.reserve(k);
  const std::size_t wider = graph_.width() > k ? 8 * data_.rows * graph_.width() : 0;
  Options to_do = options;
  to_do.pca = origin_.pca;
  require_memory(job_bytes(data_.rows, data_.cols, to_do) + wider,
                 "use a lower perplexity or fewer rows");
  return options;
}

MatrixView SamplePipeline::features() {
  const auto searched = [&] { return reduction_ ? reduction_->features.view() : data_; };
  if (checked_) return searched();
  // Checked as a whole, so that a message counts the data's rows and not the sample's.
  const Metric metric = origin_.metric;
  uploaded_ = context().backend().upload(data_);
  require_variation(context(), upload_features(context(), uploaded_->values(), metric));
  if (origin_.pca) {
    reduction_ = reduce(engine_, uploaded_->values(), options_);
    uploaded_ = context().backend().upload(searched());
  }
  if (is_angular(metric))
    mappable(context(), upload_features(context(), uploaded_->values(), metric), metric);
  checked_ = true;
  return searched();
}

MatrixView SamplePipeline::on_device() {
  const MatrixView on_host = features();
  if (!uploaded_) uploaded_ = context().backend().upload(on_host);
  return uploaded_->values();
}

std::shared_ptr<Points> SamplePipeline::select(std::span<const Index> rows) {
  on_device();
  return context().backend().transform(*uploaded_, {rows});
}

Engine SamplePipeline::sample_engine() {
  Resources resources = options_.resources.without_ranks();  // Every rank embeds the whole sample.
  resources.threads = context().workers().threads();
  resources.device = engine_.report().device == "cpu" ? Device::cpu : Device::cuda;
  Context& outer = context();
  return Engine(
      resources,
      {.progress = [&outer](std::string_view, double fraction) { outer.heartbeat(fraction); },
       .notice =
           [&outer](std::string_view text) {
             outer.notice(fmt::format("in the sample: {}", text));
           },
       .cancelled = outer.observer().cancelled},
      options_.sample.count.value_or(0));
}

SampleMap SamplePipeline::draw(std::span<const double> perplexities,
                               std::optional<std::uint64_t> seed) {
  return {.data_rows = data_.rows,
          .fingerprint = origin_.fingerprint,
          .rows = random_rows(data_.rows, options_.sample.count.value_or(0),
                              seed.value_or(options_.seed)),
          .perplexities = plan_sample(perplexities).sample.perplexities,
          .graph = options_.sample.graph.value_or(SampleGraphKind::direct),
          .metric = origin_.metric,
          .pca = origin_.pca};
}

void SamplePipeline::prepare_for(SampleGraphKind kind) {
  // Rows of the full start, so that every sample of one data set lies the same way up.
  if (start_.rows() == 0) {
    const Features points = upload_features(context(), on_device(), origin_.metric);
    start_ = make_start(context(), searchable(context(), points, origin_.metric), options_.dims,
                        options_.start, options_.seed);
  }
  if (graph_.awaits_saving()) {
    if (graph_.width() == 0) plan_full({}, {});
    graph_.obtain(on_device());
  }
  if (kind != SampleGraphKind::direct) graph_.paths(on_device(), kind);
}

Affinities SamplePipeline::sample_affinities(Engine& inner, const SampleMap& drawn) {
  if (drawn.graph == SampleGraphKind::direct) {
    const int k = resolve_neighbourhood(drawn.rows.size(), {.perplexities = drawn.perplexities}).k;
    // The summary waits for the rows, which the other engine's stream would not.
    const Features rows = adopt_features(context(), select(drawn.rows), 1);
    return inner.affinities(
        inner.neighbours(rows.points->values(), k, options_.search, options_.seed),
        drawn.perplexities);
  }
  const SampleAffinities found =
      warpsne::sample_affinities(inner, graph_.paths(on_device(), drawn.graph), features(),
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
                                        sample_descent(options_));
  optimiser.run();
  drawn.map = optimiser.map();
  drawn.kl_divergence = optimiser.report().kl_divergence;
}

Matrix SamplePipeline::extrapolate(const SampleMap& sample_map) {
  check_sample_map(sample_map);
  GraphStore::Origin{sample_map.data_rows == data_.rows ? sample_map.fingerprint : 0,
                     sample_map.metric, sample_map.pca}
      .require(origin_, "the sample map");
  const MatrixView points = on_device();
  Stage stage(context(), "extrapolation");
  if (anchored_rows_ != sample_map.rows) {
    const auto k =
        std::min<std::size_t>(options_.sample.anchors.value_or(1), sample_map.rows.size());
    anchors_ = find_references(context(), points, select(sample_map.rows)->values(),
                               {k, options_.search, options_.seed});
    anchored_rows_ = sample_map.rows;
  }
  Matrix map = anchors_.interpolate(context(), sample_map.map);
  for (std::size_t i = 0; i < sample_map.rows.size(); ++i) {
    std::ranges::copy(sample_map.map.row(i), map.row(sample_map.rows[i]).begin());
  }
  stage.finish();
  return map;
}

SampleMap SamplePipeline::embed_sample(std::span<const double> perplexities,
                                       std::optional<std::uint64_t> seed) {
  SampleMap drawn = draw(perplexities, seed);
  prepare_for(drawn.graph);
  Stage stage(context(), "sample");
  Engine inner = sample_engine();
  expect_meshes(inner.context()->backend(), drawn.rows.size(), options_);
  stage.part(0.25);
  Affinities affinities = sample_affinities(inner, drawn);
  stage.part(1);
  descend(inner, std::move(affinities), drawn);
  stage.finish();
  return drawn;
}

PreparedStages SamplePipeline::refine(const SampleMap& sample_map, const Options& options,
                                      bool last) {
  if (sample_map.map.cols() != static_cast<std::size_t>(options.dims)) {
    throw InputError(fmt::format("the sample map has {} dimensions, so the full map cannot have {}",
                                 sample_map.map.cols(), options.dims));
  }
  const Neighbourhood near = resolve_neighbourhood(data_.rows, options);
  Matrix map = extrapolate(sample_map);
  shrink_for_refining(map, options.sample);
  if (last) anchors_ = {};
  Embedding result{.report = {.columns = data_.cols, .estimated_memory = estimated_memory_}};
  if (reduction_) result.pca = reduction_->pca;
  if (options.keep_neighbours > 0) {
    result.neighbours =
        graph_.nearest(on_device(), std::min(options.keep_neighbours, near.k)).lists();
  }
  graph_.reserve(near.k);
  graph_.obtain(on_device());
  if (last) uploaded_.reset();
  Affinities affinities = graph_.affinities(features(), near, last);
  Report& report = result.report;
  report.search = graph_.report();
  report.search.neighbours = near.k;
  report.sample = {
      .preset = std::string(name_of(options.sample.preset.value_or(SamplePreset::fast))),
      .rows = sample_map.rows.size(),
      .perplexities = sample_map.perplexities,
      .graph = std::string(name_of(sample_map.graph)),
      .anchors = options.sample.anchors.value_or(1),
      .kl_divergence = sample_map.kl_divergence};
  return {engine_, std::move(affinities), std::move(map), std::move(result), options};
}

PreparedStages SamplePipeline::whole_job() {
  plan_sample({});
  const Options options = plan_full({}, {});
  if (const SampleMap* finished = options.sample.extend) return refine(*finished, options, true);
  return refine(embed_sample({}, {}), options, true);
}

}  // namespace warpsne::detail
