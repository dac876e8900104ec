#include <fmt/core.h>

#include <algorithm>

#include "host/engine/context.hpp"
#include "host/engine/pca.hpp"
#include "host/engine/validation.hpp"
#include "warpsne/run_folder.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne {
namespace {

int components_to_keep(std::size_t rows, std::size_t cols, const Options& options) {
  return options.pca.value_or(
      static_cast<int>(std::min<std::size_t>({default_sparse_components, rows, cols})));
}

}  // namespace

ReducedInput reduce(const SparseMatrix& data, const Options& options, const Observer& observer) {
  detail::check_before_work({nullptr, data.rows(), std::min<std::size_t>(data.cols, 1)}, options);
  resolve_neighbourhood(data.rows(), options);
  const int components = components_to_keep(data.rows(), data.cols, options);
  // The products run on the host whatever the device, so none is opened for them.
  Resources resources = options.resources;
  resources.device = Device::cpu;
  Engine engine(resources, observer);

  ReducedInput reduced{.pca =
                           fit_pca(engine, data, components, options.seed, options.search.metric)};
  reduced.features = project(engine, data, reduced.pca);
  engine.context()->notice(fmt::format(
      "the input is sparse, so its {} columns were reduced to {} principal components, which keep "
      "{:.0f}% of the variance; the PCA option sets their number",
      data.cols, components, 100 * reduced.pca.explained_variance));
  reduced.report = engine.report();
  return reduced;
}

ReducedInput reduce(MatrixView data, const Options& options, const Observer& observer) {
  Engine engine(options.resources, observer, data.rows);
  const int components = components_to_keep(data.rows, data.cols, options);
  ReducedInput reduced{.pca = detail::fit_pca(*engine.context(), data, components, options.seed,
                                              options.search.metric)};
  reduced.features = engine.project(data, reduced.pca);
  reduced.report = engine.report();
  return reduced;
}

std::optional<ReducedInput> reduce_input(Run& run, Options& options, const Observer& observer) {
  const Dataset& dataset = run.dataset;
  if (!dataset.sparse && !options.pca) return {};
  ReducedInput reduction = dataset.sparse ? reduce(*dataset.sparse, options, observer)
                                          : reduce(dataset.features, options, observer);
  run.reduced = std::exchange(reduction.features, {});
  run.embedding.pca = reduction.pca;
  options.pca.reset();
  return reduction;
}

void ReducedInput::record_in(Embedding& embedding) const {
  embedding.pca = pca;
  Report& whole = embedding.report;
  whole.columns = pca.components.rows();
  whole.pca = static_cast<int>(pca.components.cols());
  whole.explained_variance = pca.explained_variance;
  whole.seconds += report.seconds;
  whole.stages.insert(whole.stages.begin(), report.stages.begin(), report.stages.end());
  whole.notices.insert(whole.notices.begin(), report.notices.begin(), report.notices.end());
}

Embedding embed(const SparseMatrix& data, const Options& options, const Observer& observer) {
  const ReducedInput reduced = reduce(data, options, observer);
  Options afterwards = options;
  afterwards.pca.reset();
  Embedding embedding = embed(reduced.features, afterwards, observer);
  reduced.record_in(embedding);
  return embedding;
}

}  // namespace warpsne
