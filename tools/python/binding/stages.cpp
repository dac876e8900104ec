#include "tools/python/binding/values.hpp"

namespace warpsne::python {
namespace {

nb::dict reduce_features(const nb::object& features, int components, const nb::dict& keywords) {
  Settings settings(keywords);
  Options options;
  settings.take_resources(options.resources);
  settings.take("seed", options.seed);
  settings.take("metric", options.search.metric);
  const Observer observer = settings.finish();
  options.pca = components;
  DenseFeatures data(features, options, observer);
  ReducedInput reduced = data.reduced
                             ? std::move(*data.reduced)
                             : without_gil([&] { return reduce(data.view(), options, observer); });
  return record("features", to_numpy(std::move(reduced.features)), "pca",
                to_python(std::move(reduced.pca)));
}

nb::dict find_neighbours(const nb::object& features, std::optional<int> k,
                         const nb::dict& keywords) {
  Settings settings(keywords);
  Options options{.neighbours = k};
  settings.take_resources(options.resources);
  settings.take_search(options.search);
  settings.take("seed", options.seed);
  const Observer observer = settings.finish();
  const DenseFeatures data(features, options, observer);
  double recall = 1;
  NeighbourLists lists = without_gil([&] {
    const std::size_t rows = data.view().rows;
    Engine engine(options.resources, observer, rows);
    const NeighbourGraph graph = engine.neighbours(
        data.view(), k ? *k : resolve_neighbourhood(rows, options).k, options.search, options.seed);
    recall = graph.report().recall;
    return graph.lists();
  });
  return record("lists", to_python(std::move(lists)), "recall", recall);
}

nb::dict calibrate_graph(const nb::object& graph, const nb::dict& keywords) {
  Settings settings(keywords);
  Resources resources;
  settings.take_resources(resources);
  std::vector<double> perplexities;
  settings.take("perplexity", perplexities);
  const Observer observer = settings.finish();
  const NeighbourLists lists = lists_from(graph);
  std::vector<float> sigma;
  SparseMatrix matrix = without_gil([&] {
    Engine engine(resources, observer, lists.rows);
    const Affinities affinities = engine.affinities(engine.neighbours(lists), perplexities);
    sigma = affinities.sigma();
    return affinities.matrix();
  });
  return record("matrix", to_scipy(std::move(matrix)), "sigma", to_numpy(std::move(sigma)));
}

nb::dict place_points(const nb::object& embedding, const nb::object& mapped,
                      const nb::object& features, const nb::dict& keywords) {
  Settings settings(keywords);
  PlaceOptions options;
  settings.take_resources(options.resources);
  settings.take("perplexity", options.perplexity);
  settings.take("steps", options.steps);
  settings.take("search", options.method);
  settings.take("recall", options.recall);
  settings.take("far_threshold", options.far_threshold);
  const Observer observer = settings.finish();
  const ReferenceMap reference =
      reference_from(mapped, embedding_from(embedding), options.resources, observer);
  Placement placed = with_features(
      features, [&](const auto& data) { return place(reference, data, options, observer); });
  return record("map", to_numpy(std::move(placed.map)), "nearest",
                to_numpy(std::move(placed.nearest)), "remoteness",
                to_numpy(std::move(placed.remoteness)), "far_rows",
                to_numpy(std::move(placed.far_rows)), "report", to_python(to_json(placed.report)));
}

}  // namespace

void bind_stages(nb::module_& module) {
  using namespace nb::literals;
  module.def("pca", reduce_features);
  module.def("neighbours", find_neighbours, "features"_a, "k"_a.none(), "keywords"_a);
  module.def("affinities", calibrate_graph);
  module.def("place", place_points);
}

}  // namespace warpsne::python
