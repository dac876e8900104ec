// What the package's R code calls. Each takes a Call and R's values, and returns plain R values.

#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include <cpp11/declarations.hpp>

#include "call.hpp"
#include "runs.hpp"
#include "warpsne/clusters.hpp"
#include "warpsne/file_mixing.hpp"
#include "warpsne/join.hpp"
#include "warpsne/populations.hpp"
#include "warpsne/sampling.hpp"
#include "warpsne/score.hpp"

namespace warpsne::r {
namespace {

cpp11::sexp list_options(Call&) {
  TextList names, groups, help;
  for (const OptionEntry& entry : option_table()) {
    names.push_back(entry.name);
    groups.push_back(entry.group);
    help.push_back(entry.full_help());
  }
  return Record{"name"_nm = to_r(names), "group"_nm = to_r(groups), "help"_nm = to_r(help)};
}

/// `source` has `paths`, or else `values` and perhaps their `names`. `how` has ReadOptions' fields.
cpp11::sexp read_points(Call& call, SEXP source, SEXP how) {
  const Options job = call.take_options(Task::search);
  ReadOptions options{.columns = strings_from(field(how, "columns")),
                      .exclude = strings_from(field(how, "exclude")),
                      .labels = strings_from(field(how, "label")),
                      .transforms = strings_from(field(how, "transform")),
                      .seed = job.seed,
                      .metric = job.search.metric,
                      .threads = job.resources.threads};
  if (SEXP like = field(how, "like"); !is_null(like)) {
    options.preparation = dataset_from(like, RunParts::without_features).preparation;
  }
  SEXP values = field(source, "values");
  if (is_null(values)) {
    const std::vector<std::string> names = strings_from(field(source, "paths"));
    const std::vector<std::filesystem::path> paths(names.begin(), names.end());
    return to_r(
        call.run([&](const Observer& watch) { return read_dataset(paths, options, watch); }));
  }
  // An R table's rows are its points, whatever its names suggest.
  options.transpose = false;
  ArrayView array{.data = doubles_in(values).data(),
                  .dtype = "<f8",
                  .rows = static_cast<std::size_t>(Rf_nrows(values)),
                  .cols = static_cast<std::size_t>(Rf_ncols(values)),
                  .column_major = true,
                  .names = strings_from(field(source, "names")),
                  .name = text_from(field(source, "name"))};
  for (const int col : integers_in(field(source, "flags"))) array.flags.push_back(col - 1);
  return to_r(call.run([&](const Observer& watch) { return read_dataset(array, options, watch); }));
}

/// For each of the points, its place among `ids`.
cpp11::sexp join_points(Call&, SEXP points, SEXP ids, SEXP name) {
  return to_r(join_rows(dataset_from(points, RunParts::without_features), texts_from(ids),
                        {.name = text_from(name), .remedy = "unname() it to join by position"})
                  .rows);
}

/// A job's options, with all that they borrow.
struct HeldOptions {
  HeldOptions(Call& call, const Dataset& dataset, SEXP more)
      : options(call.take_options(Task::embed)) {
    if (SEXP positions = field(more, "start"); !is_null(positions)) {
      options.start = {.kind = StartKind::supplied, .positions = start = matrix_from(positions)};
    }
    if (SEXP folder = field(more, "graph"); !is_null(folder)) {
      options.sample.graph_store = graph_folder(text_from(folder));
    }
    if (SEXP folder = field(more, "extend"); !is_null(folder)) {
      options.sample.extend = &(sample = load_sample_map(text_from(folder)));
    }
    if (options.supervision.strength) {
      options.supervision.labels = (labels = given_labels(dataset)).codes;
    }
  }

  Matrix start;
  SampleMap sample;
  Labels labels;
  Options options;
};

cpp11::sexp clusters_of(const Dataset& dataset) {
  if (dataset.cluster_name.empty()) return {};
  return to_r(std::vector{*dataset.find(dataset.cluster_name)});
}

cpp11::sexp embed_points(Call& call, SEXP points, SEXP supplied, SEXP more) {
  const std::string folder = text_from(field(more, "save"));
  std::optional<double> checkpoint_seconds;
  if (!folder.empty()) call.take("checkpoint_every", checkpoint_seconds);
  Dataset dataset =
      dataset_from(points, folder.empty() ? RunParts::without_features : RunParts::all);
  const HeldOptions held(call, dataset, more);
  const Options& options = held.options;
  const HeldInput input(points, supplied);
  const Embedding embedding = call.run([&](const Observer& watch) {
    std::optional<RunWriter> writer;
    if (!folder.empty()) writer.emplace(folder);
    Embedding result = writer
                           ? writer->embed(input.get(), dataset, options, watch, checkpoint_seconds)
                           : embed(input.get(), options, watch);
    if (options.cluster) set_clusters(dataset, result.clusters);
    result.report.file_mixing = measure_file_mixing(result.map, dataset);
    if (writer && !writer->finished()) writer->save(dataset, result, options.resources, watch);
    return result;
  });
  return Record{"embedding"_nm = to_r(embedding), "clusters"_nm = clusters_of(dataset)};
}

/// The same job with nothing kept, and with its cost at every 50th step and the last.
cpp11::sexp embed_with_costs(Call& call, SEXP points, SEXP supplied, SEXP more) {
  const HeldOptions held(call, {}, more);
  const HeldInput input(points, supplied);
  std::vector<float> costs;
  const Embedding embedding = call.run([&](Observer watch) {
    const Optimiser* descent = nullptr;
    watch.snapshot_every = 50;
    watch.snapshot = [&](int step, MatrixView) {
      if (descent != nullptr && step > 0)
        costs.push_back(static_cast<float>(descent->cost().total));
    };
    Job job = prepare(input.get(), held.options, watch);
    descent = &job.optimiser;
    job.optimiser.run();
    descent = nullptr;
    return finish(std::move(job));
  });
  return Record{"embedding"_nm = to_r(embedding), "costs"_nm = to_r(costs)};
}

/// The run's neighbours are searched only if its job kept none.
NeighbourLists nearest_in(Run& run, const Resources& resources, const Observer& watch) {
  run.project(resources, watch);
  return neighbours_of(run, {}, resources, watch);
}

cpp11::sexp cluster_run(Call& call, SEXP given) {
  const Options options = call.take_options(Task::cluster);
  Run run = run_from(given);
  const NeighbourLists nearest = call.run([&](const Observer& watch) {
    NeighbourLists lists = nearest_in(run, options.resources, watch);
    set_clusters(run.dataset, find_clusters(lists, options, watch));
    return lists;
  });
  return Record{"nearest"_nm = to_r(nearest), "clusters"_nm = clusters_of(run.dataset)};
}

cpp11::sexp describe_classes(Call& call, SEXP points) {
  const std::string of = call.take("of");
  NameOptions options{.source = call.take("source")};
  call.take("terms", options.terms);
  const Dataset dataset = dataset_from(points);
  return to_r(call.run([&](const Observer& watch) {
    const Labels classes = classes_of(dataset, of);
    return class_table("class", classes, name_classes(dataset, classes, options, watch));
  }));
}

cpp11::sexp place_points(Call& call, SEXP given, SEXP points, SEXP with_votes) {
  Options search = call.take_options(Task::resources);
  for (const char* name : {"search", "recall"}) set_option(search, name, call.take(name));
  PlaceOptions options{.resources = search.resources,
                       .method = search.search.method,
                       .recall = search.search.recall.value_or(usual_recall)};
  call.take("perplexity", options.perplexity);
  call.take("steps", options.steps);
  call.take("far_threshold", options.far_threshold);
  const HeldInput mapped(field(given, "points")), input(points);
  const bool votes = number_from(with_votes) != 0;
  Run run = run_from(given, votes ? RunParts::all : RunParts::without_features);
  std::vector<Column> predicted;
  const Placement placement = call.run([&](const Observer& watch) {
    const Resources& resources = options.resources;
    Placement placed = place(make_reference(mapped.get(), run.embedding, resources, watch),
                             input.get(), options, watch);
    if (votes) {
      predicted = transferred_columns(placed, run.dataset, nearest_in(run, resources, watch),
                                      resources.threads);
    }
    return placed;
  });
  return Record{"map"_nm = to_r(placement.map), "nearest"_nm = to_r(placement.nearest),
                "remoteness"_nm = to_r(placement.remoteness), "far"_nm = to_r(placement.far_rows),
                "predicted"_nm = to_r(predicted)};
}

/// A map is scored in the space that was searched, as the command scores a run.
cpp11::sexp score_points(Call& call, SEXP points, SEXP embedding, SEXP map) {
  const Options job = call.take_options(Task::reduce);
  ScoreOptions options{job.resources, job.search.metric, job.seed};
  call.take("neighbours", options.neighbours);
  call.take("class_neighbours", options.class_neighbours);
  call.take("rows", options.rows);
  call.take("pair_rows", options.pair_rows);
  const HeldInput held(points);
  const Input input = held.get();
  const Labels labels = given_labels(dataset_from(points, RunParts::without_features));
  const Matrix positions = matrix_from(map);
  const Embedding fitted = is_null(embedding) ? Embedding() : embedding_from(embedding);
  return to_r(to_json(call.run([&](const Observer& watch) {
    Matrix reduced;
    if (fitted.pca && !job.pca) {
      reduced = make_reference(input, fitted, job.resources, watch).features;
    } else if (job.pca || input.sparse != nullptr) {
      reduced = reduce(input, job, watch).features;
    }
    return score(reduced.rows() > 0 ? reduced.view() : input.dense, positions, labels.codes,
                 options, watch);
  })));
}

cpp11::sexp save_folder(Call& call, SEXP given, SEXP folder) {
  const Resources resources = call.take_options(Task::resources).resources;
  const Run run = run_from(given);
  const std::string path = text_from(folder);
  call.run([&](const Observer& watch) {
    return RunWriter(path).save(run.dataset, run.embedding, resources, watch);
  });
  return {};
}

cpp11::sexp load_folder(Call& call, SEXP folder) {
  const std::filesystem::path path = text_from(folder);
  return to_r(call.run([&](const Observer& watch) {
    // With the run's own neighbours, clusters and votes are those that the command would find.
    return load_edited_run(path, RunParts::with_neighbours, watch);
  }));
}

cpp11::sexp summarise_report(Call&, SEXP json) {
  return to_r(summarise(report_from_json(text_from(json))));
}

/// R raises the condition itself, once C++ has unwound.
cpp11::sexp failure(const char* kind, const char* message) {
  cpp11::sexp record = Record{"kind"_nm = to_r(kind), "message"_nm = to_r(message)};
  record.attr("class") = to_r("warpsne_failure");
  return record;
}

template <auto Routine, class... Values>
SEXP entry(SEXP context, Values... values) {
  BEGIN_CPP11
  try {
    Call call(context);
    return Routine(call, values...);
  } catch (const InputError& error) {
    return failure("input", error.what());
  } catch (const ResourceError& error) {
    return failure("resource", error.what());
  } catch (const DeviceError& error) {
    return failure("device", error.what());
  } catch (const NumericalError& error) {
    return failure("numerical", error.what());
  } catch (const Error& error) {
    return failure("other", error.what());
  } catch (const std::bad_alloc&) {
    return failure("resource", "out of memory; use fewer rows or a machine with more memory");
  }
  END_CPP11
}

template <auto Routine, class... Values>
R_CallMethodDef describe_entry(const char* name, cpp11::sexp (*)(Call&, Values...)) {
  return {name, reinterpret_cast<DL_FUNC>(&entry<Routine, Values...>), 1 + sizeof...(Values)};
}

template <auto Routine>
R_CallMethodDef routine(const char* name) {
  return describe_entry<Routine>(name, Routine);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): R looks for this name.
extern "C" attribute_visible void R_init_warpsne(DllInfo* library) {
  static const R_CallMethodDef routines[] = {routine<list_options>("options"),
                                             routine<read_points>("read"),
                                             routine<join_points>("join"),
                                             routine<embed_points>("embed"),
                                             routine<embed_with_costs>("embed_with_costs"),
                                             routine<cluster_run>("cluster"),
                                             routine<describe_classes>("describe_classes"),
                                             routine<place_points>("place"),
                                             routine<score_points>("score"),
                                             routine<save_folder>("save"),
                                             routine<load_folder>("load"),
                                             routine<summarise_report>("summarise"),
                                             {}};
  R_registerRoutines(library, nullptr, routines, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace warpsne::r
