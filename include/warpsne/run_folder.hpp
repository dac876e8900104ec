#pragma once

// A saved run: a folder with a versioned manifest.json and plain .npy arrays in input order.
// docs/runs.md lists the files. A finished run is never overwritten, so other parts may add files
// of their own beside them, such as diagnostics and labels, and those never go stale.

#include <filesystem>
#include <map>
#include <memory>

#include "warpsne/diagnostics.hpp"
#include "warpsne/io/dataset.hpp"
#include "warpsne/place.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne {

namespace detail {
class LockFile;
}

struct Run {
  /// The points as they were read. It has no features if a graph or matrix was supplied instead.
  Dataset dataset;
  /// Its `sigma` is empty if affinities were supplied.
  Embedding embedding;
  /// The features after PCA; empty if there was none.
  Matrix reduced;

  /// The space in which neighbours were sought.
  MatrixView searched() const { return embedding.pca ? reduced.view() : dataset.features.view(); }
  /// The same for further jobs. Throws InputError if the run has no features.
  Input input() const;
  /// Gives a run that is only read so far its `reduced` features, if it is sparse or `options` ask
  /// for PCA.
  void reduce(Options options, const Observer& observer = {});
  /// Makes `reduced` with the PCA that the embedding has already, if any.
  void project(const Resources& resources = {}, const Observer& observer = {});
};

/// The dataset's matrix, dense or sparse.
Input features_of(const Dataset& dataset);

/// The run's job at the end of its schedule, with its stored options, ready to be steered further.
/// If labels shaped the map, the dataset's labels now act on it with the same strength.
Job reopen(const Run& run, const Resources& resources = {}, const Observer& observer = {});

/// By name, all that decides a job's result: its input and its options, but not its resources.
using JobIdentity = std::map<std::string, std::string>;

/// `dataset` holds the rows' identities and metadata, if there are any.
JobIdentity identify_job(const Input& input, const Dataset& dataset, const Options& options);

/// The sole right to write a run folder. Take it before the work, so that a bad path fails early.
///
///   RunWriter writer("run");
///   const Embedding embedding = writer.embed(features_of(dataset), dataset, options);
///   if (!writer.finished()) writer.save(dataset, embedding);
class RunWriter {
 public:
  /// Makes the folder if need be. Throws InputError if another job is writing it, or if it holds
  /// files but is not a run folder. Of several ranks in `resources`, only the first takes it.
  explicit RunWriter(std::filesystem::path folder, const Resources& resources = {});
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;
  /// Removes a folder that it made and that nothing was written to.
  ~RunWriter();

  const std::filesystem::path& folder() const { return folder_; }
  bool finished() const;
  /// Throws InputError, with the remedy, if the folder holds a finished run.
  void require_unfinished() const;

  /// As `warpsne::embed`, but it can be stopped or killed at any moment, and a later call goes on
  /// to the same bytes. If the observer cancels, a checkpoint is taken first. If this job has
  /// finished in the folder already, that result is returned. Throws InputError, naming the
  /// difference, if the folder holds another job's work. Unset, `checkpoint_seconds` is 10, or 30
  /// times as long as a checkpoint takes if that is more.
  Embedding embed(const Input& input, const Dataset& dataset, Options options,
                  const Observer& observer = {}, std::optional<double> checkpoint_seconds = {});

  /// Adds the diagnostics if the job's options asked for them, and returns them. The manifest is
  /// written last, so that a run is there whole or not at all.
  std::optional<Diagnostics> save(const Dataset& dataset, const Embedding& embedding,
                                  const Resources& resources = {}, const Observer& observer = {});

 private:
  std::optional<Diagnostics> write(const Dataset& dataset, const Embedding& embedding,
                                   const Resources& resources, const Observer& observer) const;

  std::filesystem::path folder_;
  bool created_ = false;
  std::unique_ptr<detail::LockFile> lock_;
  OptimiserState last_state_;  ///< of `embed`, so that a stop during `save` costs no steps
};

/// Whether a file of this name in a run folder could be one of the run's own.
bool is_run_file_name(const std::filesystem::path& name);

/// Whether the path is meant as a run folder, finished or not, rather than as input.
bool is_run_folder(const std::filesystem::path& path);

/// Without features, `dataset.features`, `dataset.sparse` and `reduced` are left empty. With
/// neighbours, `embedding.neighbours` also holds any that the run has saved.
enum class RunParts { all, without_features, with_neighbours };

/// Throws InputError for a folder that is unfinished, damaged, foreign or from a newer warpsne.
Run load_run(const std::filesystem::path& folder, RunParts parts = RunParts::all);

/// Columns that a run is to treat as its label and as its clusters. Empty changes nothing.
struct ColumnRoles {
  std::string label, clusters;
};

/// Adds columns to a finished run, with a value for each of its rows; `join_rows` gives their
/// order. They replace earlier clusters or added columns of the same names, but never the input's
/// own.
void add_columns(const std::filesystem::path& folder, std::span<const Column> columns,
                 const ColumnRoles& roles = {}, const Observer& observer = {});

/// Each point's `cluster_neighbours` nearest in the input space: those of the run's job if it or
/// its `folder` kept them. Otherwise they are searched, and with `keep` also saved there.
NeighbourLists neighbours_of(const Run& run, const std::filesystem::path& folder = {},
                             const Resources& resources = {}, const Observer& observer = {},
                             bool keep = true);

/// Only what `place` needs. Throws InputError as `load_run` does, and for a run without features.
ReferenceMap load_reference(const std::filesystem::path& folder);

}  // namespace warpsne
