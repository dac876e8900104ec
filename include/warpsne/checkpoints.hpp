#pragma once

// Jobs that can be stopped or killed at any moment, and continued to the same bytes.
//
//   Checkpoints checkpoints(writer, rows, identity);
//   Job job = checkpoints.prepare(options.resources, observer, [&](const Observer& watched) {
//     return prepare(data, options, watched);
//   });
//   writer.save(dataset, checkpoints.finish(std::move(job)));

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "warpsne/run_folder.hpp"

namespace warpsne {
namespace detail {
class ResumableDescent;
}

/// By name, all that decides a job's result: its data and its settings, but not its resources.
using JobIdentity = std::map<std::string, std::string>;

/// A matrix's shape and fingerprint, as a value for a JobIdentity.
std::string identify(MatrixView matrix);
std::string identify(const SparseMatrix& matrix);
std::string identify(const NeighbourLists& lists);
/// The same for the rows' identities and metadata.
std::string identify_rows(const Dataset& dataset);

/// Must outlive the job that it prepares.
class Checkpoints {
 public:
  /// Throws InputError, naming the difference, if the folder holds the work of another job.
  /// `seconds` is the time between checkpoints of the descent. Unset, it is 10 s, or 30 times as
  /// long as a checkpoint takes if that is more.
  Checkpoints(const RunWriter& writer, std::size_t rows, const JobIdentity& identity,
              std::optional<double> seconds = {});
  /// For the other ranks of a cluster, once the first has taken the folder as above. Each saves
  /// its share of the affinities there, and the first decides when the descent is saved.
  Checkpoints(std::filesystem::path folder, std::size_t rows);
  Checkpoints(const Checkpoints&) = delete;
  Checkpoints& operator=(const Checkpoints&) = delete;

  /// The job from its saved affinities and start if there are any. Otherwise `afresh` makes it,
  /// with an observer that saves them.
  Job prepare(const Resources& resources, const Observer& observer,
              const std::function<Job(const Observer&)>& afresh);

  /// Goes on from the latest checkpoint, and takes more. If the observer cancels, it takes one
  /// before throwing Cancelled. Throws InputError for a damaged checkpoint.
  Embedding finish(Job job);

 private:
  void record_identity();

  std::filesystem::path folder_;
  std::size_t rows_;
  JobIdentity identity_;
  bool leads_ = true;
  std::shared_ptr<detail::ResumableDescent> descent_;
};

}  // namespace warpsne
