#include "bench/library/request.hpp"
#include "warpsne/checkpoints.hpp"
#include "warpsne/diagnostics.hpp"
#include "warpsne/grid.hpp"
#include "warpsne/io/npy.hpp"
#include "warpsne/io/read.hpp"
#include "warpsne/sparse.hpp"
#include "warpsne/supplied.hpp"

namespace warpsne::bench {
namespace {

Outcome outcome_of(Embedding embedding) {
  return {std::move(embedding.report), std::move(embedding.map)};
}

/// The input, and an engine whose report covers the stages so far.
struct Stages {
  explicit Stages(const Request& request)
      : data(read_npy_matrix(request.path("input"))),
        options(request.options()),
        hood(resolve_neighbourhood(data.rows(), options)),
        engine(options.resources) {}

  NeighbourGraph neighbours() {
    NeighbourGraph graph = engine.neighbours(data, hood.k, options.search);
    report.search = graph.report();
    return graph;
  }
  Affinities affinities(NeighbourGraph graph) {
    Affinities found = engine.affinities(std::move(graph), hood.perplexities);
    report.affinities = found.report();
    return found;
  }

  Matrix data;
  Options options;
  Neighbourhood hood;
  Engine engine;
  Report report;
};

Action pca_call(const Request& request) {
  return [at = held(Stages(request))] {
    reduce(at->data, at->options);
    return Outcome{};
  };
}

Action sparse_pca_call(const Request& request) {
  return [data = held(read_sparse(request.path("input"))), options = request.options()] {
    reduce(*data, options);
    return Outcome{};
  };
}

Action neighbours_call(const Request& request) {
  return [at = held(Stages(request))] {
    at->neighbours();
    return Outcome{at->report};
  };
}

Action affinities_call(const Request& request) {
  const auto at = held(Stages(request));
  return [at, graph = held(at->neighbours())] {
    at->affinities(std::move(*graph));
    return Outcome{at->report};
  };
}

Action start_call(const Request& request) {
  return [at = held(Stages(request))] {
    at->engine.start(at->data, at->options.dims);
    return Outcome{};
  };
}

Action descent_call(const Request& request) {
  const auto at = held(Stages(request));
  return [at, p = held(at->affinities(at->neighbours())),
          start = held(at->engine.start(at->data, at->options.dims))] {
    Optimiser optimiser = at->engine.optimiser(std::move(*p), *start, at->options.descent);
    optimiser.run();
    at->report.descent = optimiser.report();
    return Outcome{at->report};
  };
}

Action embed_call(const Request& request) {
  return [request, data = held(read_npy_matrix(request.path("input")))] {
    const bool sampled = request.has("sample") || request.has("sample_preset");
    return outcome_of(sampled ? embed_by_sample(*data, request.sample(), request.options())
                              : embed(*data, request.options()));
  };
}

Action embed_sparse_call(const Request& request) {
  return [data = held(read_sparse(request.path("input"))), options = request.options()] {
    return outcome_of(embed(*data, options));
  };
}

Action embed_graph_call(const Request& request) {
  const Matrix distances = read_npy_matrix(request.path("input"));
  NeighbourLists lists{distances.rows(), distances.cols(),
                       read_npy<Index>(request.path("indices")).values,
                       Buffer<float>(distances.values())};
  return [graph = held(std::move(lists)), options = request.options()] {
    return outcome_of(finish(prepare_from_graph(*graph, options)));
  };
}

Action embed_distances_call(const Request& request) {
  return [matrix = held(read_npy_matrix(request.path("input"))), options = request.options()] {
    return outcome_of(finish(prepare_from_distances(*matrix, options)));
  };
}

Action embed_affinities_call(const Request& request) {
  return [p = held(read_sparse(request.path("input"))), options = request.options()] {
    return outcome_of(finish(prepare_from_affinities(*p, options)));
  };
}

Action embed_diagnosed_call(const Request& request) {
  const auto at = held(Stages(request));
  request_diagnostics(at->options, at->data.rows());
  return [at] {
    Embedding embedding = embed(at->data, at->options);
    diagnose(at->data, embedding, at->options.resources);
    return outcome_of(std::move(embedding));
  };
}

Action embed_saved_call(const Request& request) {
  const std::filesystem::path input = request.path("input");
  return [request, dataset = held(read_dataset({&input, 1}))] {
    Options options = request.options();
    request_diagnostics(options, dataset->rows());
    RunWriter writer(request.path("out") / "run");
    Checkpoints checkpoints(writer, dataset->rows(), {{"data", identify(dataset->features)}});
    Embedding embedding =
        checkpoints.finish(checkpoints.prepare(options.resources, {}, [&](const Observer& watched) {
          return prepare(dataset->features, options, watched);
        }));
    writer.save(*dataset, embedding);
    save_diagnostics(writer.folder(), diagnose(dataset->features, embedding, options.resources));
    return outcome_of(std::move(embedding));
  };
}

Action sample_call(const Request& request) {
  return [request, data = held(read_npy_matrix(request.path("input")))] {
    Sampler(*data, request.sample(), request.options()).embed_sample();
    return Outcome{};
  };
}

Action extend_call(const Request& request) {
  return [request, data = held(read_npy_matrix(request.path("input")))] {
    const SampleMap sample = load_sample_map(request.path("sample_map"));
    return outcome_of(extend(*data, sample, request.sample(), request.options()));
  };
}

Action grid_call(const Request& request) {
  return [request, data = held(read_npy_matrix(request.path("input")))] {
    const std::vector<std::vector<double>> axis = {{10}, {30}, {100}};
    run_grid(*data, request.path("out") / "grid",
             {axis, axis, request.sample(), request.options()});
    return Outcome{};
  };
}

}  // namespace

Calls engine_calls() {
  return {{"pca", pca_call},
          {"sparse_pca", sparse_pca_call},
          {"neighbours", neighbours_call},
          {"affinities", affinities_call},
          {"start", start_call},
          {"descent", descent_call},
          {"embed", embed_call},
          {"embed_sparse", embed_sparse_call},
          {"embed_graph", embed_graph_call},
          {"embed_distances", embed_distances_call},
          {"embed_affinities", embed_affinities_call},
          {"embed_diagnosed", embed_diagnosed_call},
          {"embed_saved", embed_saved_call},
          {"sample", sample_call},
          {"extend", extend_call},
          {"grid", grid_call}};
}

}  // namespace warpsne::bench
