// Reading a saved run, and going on from one.

#include "warpsne/run_folder.hpp"

#include <fmt/core.h>

#include "host/run/run_archive.hpp"
#include "host/run/saved_dataset.hpp"
#include "warpsne/labels.hpp"

namespace warpsne {
namespace {

namespace fs = std::filesystem;
using detail::Archive;
using detail::run_kind;
using detail::run_lock_name;

bool holds(const fs::path& folder, const std::string& name) {
  std::error_code ignored;
  return fs::exists(folder / name, ignored);
}

Matrix get_map(const Archive& archive) {
  Matrix map = archive.matrix("map", archive["rows"]);
  if (map.cols() != archive["report"].at("dims")) throw InputError("map.npy has other dimensions");
  return map;
}

}  // namespace

void detail::read_run(const fs::path& folder, const std::function<void(const Archive&)>& reader) {
  if (!holds(folder, run_kind.index_name)) {
    const char* why = "is not a run folder, since it has no manifest.json; make one with";
    if (holds(folder, run_lock_name)) why = "holds an unfinished run; finish it by repeating its";
    if (!holds(folder, ".")) why = "is not a folder; make a run folder with";
    throw InputError(fmt::format("{} {} 'warpsne embed --save'", folder.string(), why));
  }
  Archive::read(folder, run_kind, "copy it afresh, or embed into a new folder", reader);
}

bool is_run_file_name(const fs::path& name) {
  using namespace detail;
  for (const ArchiveKind& kind :
       {run_kind, job_kind, diagnostics_kind, added_columns_kind, neighbours_kind}) {
    if (name == kind.index_name) return true;
  }
  return name.extension() == ".npy" || name == label_journal({}) || name == run_lock_name;
}

bool is_run_folder(const fs::path& path) {
  return holds(path, run_kind.index_name) || holds(path, run_lock_name);
}

Run load_run(const fs::path& folder, RunParts parts) {
  Run run;
  detail::read_run(folder, [&](const Archive& archive) {
    Embedding& embedding = run.embedding;
    embedding.map = get_map(archive);
    const std::size_t rows = embedding.map.rows();
    embedding.report = report_from_json(archive["report"].dump());
    if (archive.has("sigma")) embedding.sigma = archive.vector<float>("sigma", rows);
    embedding.cost = {embedding.report.descent.kl_divergence, archive.vector<float>("cost", rows),
                      archive.vector<float>("conditional_cost", rows)};
    embedding.pca = archive.pca();
    run.dataset = detail::get_dataset(archive, rows, parts);
    if (parts != RunParts::without_features && archive.has("reduced")) {
      run.reduced = archive.matrix("reduced", rows);
    }
  });
  const std::size_t rows = run.embedding.map.rows();
  detail::get_added_columns(folder, rows, run.dataset);
  if (parts == RunParts::with_neighbours)
    run.embedding.neighbours = detail::load_neighbours(folder, rows);
  return run;
}

ReferenceMap load_reference(const fs::path& folder) {
  ReferenceMap reference;
  detail::read_run(folder, [&](const Archive& archive) {
    const Report report = report_from_json(archive["report"].dump());
    reference = {.map = get_map(archive),
                 .pca = archive.pca(),
                 .metric = report.search.metric,
                 .degrees_of_freedom = report.descent.degrees_of_freedom};
    const char* searched = reference.pca ? "reduced" : "features";
    if (!archive.has(searched)) return;
    reference.features = archive.matrix(searched, reference.map.rows());
    if (reference.pca) reference.usual_residual = archive["pca"].at("usual_residual");
  });
  if (reference.features.rows() == 0) {
    throw InputError(fmt::format(
        "{} holds no features to compare new points with, as its map came from a supplied graph "
        "or matrix; embed the data itself",
        folder.string()));
  }
  return reference;
}

Input features_of(const Dataset& dataset) {
  return dataset.sparse ? Input(*dataset.sparse) : Input(dataset.features);
}

Input Run::input() const {
  if (searched().rows == 0) {
    throw InputError(
        "the run was made from a supplied graph or matrix, but this needs the points' features; "
        "give them and its map.npy to 'warpsne diagnose'");
  }
  return embedding.pca ? Input::reduced(reduced, *embedding.pca) : Input(dataset.features);
}

void Run::reduce(Options options, const Observer& observer) {
  if (!dataset.sparse && !options.pca && !options.sample.wanted()) return;
  options.supervision = {};
  options = resolve(options, features_of(dataset).shape());
  if (!options.pca) return;
  ReducedInput reduction = warpsne::reduce(features_of(dataset), options, observer);
  reduced = std::move(reduction.features);
  embedding.pca = std::move(reduction.pca);
}

void Run::project(const Resources& resources, const Observer& observer) {
  const Input features = features_of(dataset);
  if (embedding.pca && features.shape().rows > 0)
    reduced = make_reference(features, embedding, resources, observer).features;
}

Job reopen(const Run& run, const Resources& resources, const Observer& observer) {
  const Report& before = run.embedding.report;
  Options options = before.options;
  options.resources = resources;
  options.diagnostics = true;
  options.supervision = {};
  // The phases ended where they did, whatever the options allowed.
  if (const ScheduleReport& ran = before.descent.schedule; ran.steps > 0) {
    options.descent.schedule.steps = ran.steps;
    options.descent.schedule.early_steps = ran.early_steps;
  }
  Job job = reopen(run.input(), run.embedding.map, options, observer);
  Report& report = job.result.report;
  report.options = before.options;
  report.options.diagnostics = true;
  report.options.cluster = false;  // The dataset has them already.
  report.options.resolution.reset();
  report.sample = before.sample;
  report.supervision = before.supervision;
  const Labels labels = given_labels(run.dataset);
  if (const auto strength = before.options.supervision.strength;
      strength && !labels.codes.empty()) {
    supervise(job, labels.codes, *strength);
  }
  return job;
}

}  // namespace warpsne
