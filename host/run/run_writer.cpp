#include <fmt/core.h>

#include "host/engine/context.hpp"
#include "host/job/resolve.hpp"
#include "host/run/job_identity.hpp"
#include "host/run/lock_file.hpp"
#include "host/run/resumable_descent.hpp"
#include "host/run/run_archive.hpp"
#include "host/run/saved_dataset.hpp"
#include "host/run/saved_descent.hpp"
#include "warpsne/clusters.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne {
namespace {

namespace fs = std::filesystem;
using detail::Archive;
using detail::job_kind;
using detail::run_kind;
using detail::run_lock_name;

void discard_checkpoints(const fs::path& folder) {
  std::error_code ignored;
  fs::remove_all(folder / detail::checkpoint_folder_name, ignored);
}

/// Removes the half-written files of a job that was killed.
void discard_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.extension() == ".partial") fs::remove(file, ignored);
  }
}

/// Returns the device of an earlier attempt at the job, which `auto` takes again for the same
/// bytes.
std::string require_this_job(const RunWriter& writer, const JobIdentity& identity,
                             const Options& options, const InputShape& shape) {
  if (!exists(writer.folder() / job_kind.index_name)) {
    writer.require_unfinished();
    // Nothing vouches for checkpoints without their job.
    discard_checkpoints(writer.folder());
    return {};
  }
  JobIdentity stored;
  std::string device;
  Archive::read(writer.folder(), job_kind, "choose another folder, or remove this one",
                [&](const Archive& archive) {
                  archive["identity"].get_to(stored);
                  device = archive.optional<std::string>("device").value_or("");
                });
  detail::require_same_job(writer.folder(), stored, identity, options, [&](const Options& earlier) {
    return detail::identify(detail::resolve_stored(earlier, shape));
  });
  return device;
}

/// The result of a run that has finished, with the neighbours and clusters that are asked for now.
Embedding finished_result(const fs::path& folder, const Options& options,
                          const Observer& observer) {
  Run run = load_run(folder);
  Embedding& result = run.embedding;
  if (options.cluster || options.keep_neighbours > 0) {
    result.neighbours = neighbours_of(run, folder, options.resources.without_ranks(), observer);
  }
  if (!options.cluster) return std::move(result);
  result.clusters = find_clusters(result.neighbours, options, observer);
  // The same job again must not undo clusters that were found since.
  const Options& earlier = result.report.options;
  if (run.dataset.cluster_name.empty() || !earlier.cluster ||
      earlier.resolution.value_or(1) != options.resolution.value_or(1)) {
    const std::string name = set_clusters(run.dataset, result.clusters);
    add_columns(folder, {run.dataset.find(name), 1}, {.clusters = name}, observer);
  }
  return std::move(result);
}

void take_first_checkpoint(const fs::path& folder, const JobIdentity& identity,
                           const detail::PreparedStages& stages, bool with_stages) {
  detail::Context& context = *stages.engine.context();
  const detail::Context::Uninterrupted whole(context);
  detail::Stage stage(context, "checkpoint");
  if (context.leads() && !exists(folder / job_kind.index_name)) {
    Archive archive(folder, job_kind);
    archive["identity"] = identity;
    archive["device"] = context.report().device;
    archive.commit();
  }
  if (with_stages) save_stages(folder / detail::checkpoint_folder_name, stages);
  detail::on_any_rank(context.rank_group(), true);  // All shares are on disk.
  stage.finish();
}

}  // namespace

RunWriter::RunWriter(fs::path folder, const Resources& resources) : folder_(std::move(folder)) {
  if (resources.rank_group && resources.rank_group->rank() > 0) return;
  const auto failure = [&](const std::string& why) {
    return InputError(fmt::format("cannot save the run in {}: {}", folder_.string(), why));
  };
  std::error_code error;
  created_ = fs::create_directories(folder_, error);
  if (error) throw failure(error.message() + "; choose another folder");
  if (finished()) {
    detail::read_run(folder_, [](const Archive&) {});
    discard_checkpoints(folder_);
    return;
  }
  if (!is_run_folder(folder_) && !fs::is_empty(folder_, error)) {
    throw failure("it holds other files; choose a new or empty folder");
  }
  lock_ = std::make_unique<detail::LockFile>(folder_ / run_lock_name);
  if (!lock_->take() || !lock_->still_there()) {
    throw failure("another job is writing it; wait for that job, or choose another folder");
  }
  discard_partial_files(folder_);
}

RunWriter::~RunWriter() {
  if (!lock_) return;
  // The lock file also marks the folder as an unfinished run.
  std::error_code error;
  const bool untouched = std::distance(fs::directory_iterator(folder_, error), {}) == 1;
  if (untouched || finished()) fs::remove(folder_ / run_lock_name, error);
  lock_.reset();
  if (untouched && created_) fs::remove(folder_, error);
}

bool RunWriter::finished() const {
  std::error_code ignored;
  return exists(folder_ / run_kind.index_name, ignored);
}

void RunWriter::require_unfinished() const {
  if (!finished()) return;
  throw InputError(fmt::format(
      "{} already holds a finished run, which is never overwritten; remove it or choose another "
      "folder",
      folder_.string()));
}

Embedding RunWriter::embed(const Input& input, const Dataset& dataset, Options options,
                           const Observer& observer, std::optional<double> checkpoint_seconds) {
  const PrivateLike privacy(dataset.source_paths());
  options.diagnostics = true;
  RankGroup* rank_group = options.resources.rank_group.get();
  const detail::ResolvedJob job(input, options);
  const bool leads = rank_group == nullptr || rank_group->rank() == 0;
  const JobIdentity identity = leads ? identify_job(input, dataset, options) : JobIdentity();
  const std::string began_on =
      leads ? require_this_job(*this, identity, options, input.shape()) : "";
  if (detail::on_any_rank(rank_group, leads && finished())) {
    if (observer.snapshot) {
      throw InputError(fmt::format(
          "{} has finished already, so there are no steps to take snapshots of; leave them out, or "
          "choose another folder",
          folder_.string()));
    }
    if (observer.notice)
      observer.notice(folder_.string() + " has finished already, so its map is used");
    return leads ? finished_result(folder_, options, observer) : Embedding();
  }

  const fs::path checkpoints = folder_ / detail::checkpoint_folder_name;
  detail::ResumableDescent descent(checkpoint_seconds);
  const Observer watched = descent.watch(observer);
  auto stages = detail::load_stages(checkpoints, input.shape().rows, job.options, watched);
  if (stages) {
    stages->engine.context()->notice("resuming with the saved neighbours and affinities");
  } else {
    const Stopwatch preparing;
    stages.emplace(prepare_stages(input, job, watched, rank_group == nullptr ? began_on : ""));
    // Stages are a kilobyte for each point. Quick ones are found again, which loses no more work
    // than any stop between two checkpoints.
    const bool quick = !checkpoint_seconds && rank_group == nullptr &&
                       preparing.seconds() < detail::usual_checkpoint_seconds;
    take_first_checkpoint(folder_, identity, *stages, !quick);
  }
  Job ready = begin_descent(std::move(*stages), job.options);
  return descent.finish(std::move(ready), checkpoints, &last_state_);
}

std::optional<Diagnostics> RunWriter::save(const Dataset& dataset, const Embedding& embedding,
                                           const Resources& resources, const Observer& observer) {
  require_unfinished();
  const PrivateLike privacy(dataset.source_paths());
  try {
    return write(dataset, embedding, resources.without_ranks(), observer);
  } catch (...) {
    if (last_state_.schedule.step > 0) {
      detail::save_state(folder_ / detail::checkpoint_folder_name, last_state_);
    }
    throw;
  }
}

std::optional<Diagnostics> RunWriter::write(const Dataset& dataset, const Embedding& embedding,
                                            const Resources& resources,
                                            const Observer& observer) const {
  const std::size_t rows = embedding.map.rows();
  const std::size_t data_rows = features_of(dataset).shape().rows;
  if (data_rows != 0 && data_rows != rows) {
    throw InputError(fmt::format("the map has {} rows but its data has {}", rows, data_rows));
  }
  Archive archive(folder_, run_kind);
  archive["rows"] = rows;
  archive["report"] = detail::Json::parse(to_json(embedding.report));
  archive.put("map", embedding.map);
  if (!embedding.sigma.empty()) archive.put<float>("sigma", embedding.sigma);
  archive.put<float>("cost", embedding.cost.per_point);
  archive.put<float>("conditional_cost", embedding.cost.conditional);
  if (embedding.pca) archive.put(*embedding.pca);
  ReferenceMap reference;
  if (embedding.pca && data_rows > 0) {
    reference = make_reference(features_of(dataset), embedding, resources,
                               {.cancelled = observer.cancelled});
    archive.put("reduced", reference.features);
    archive["pca"]["usual_residual"] = reference.usual_residual;
  }
  std::optional<Diagnostics> diagnostics;
  if (embedding.report.options.diagnostics && data_rows > 0) {
    diagnostics = diagnose(embedding.pca ? reference.features : dataset.features, embedding,
                           resources, observer);
    save_diagnostics(folder_, *diagnostics);
  }
  if (embedding.neighbours.rows > 0) detail::save_neighbours(folder_, embedding.neighbours);
  detail::put_dataset(archive, dataset);
  archive.commit();
  discard_checkpoints(folder_);
  return diagnostics;
}

}  // namespace warpsne
