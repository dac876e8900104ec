#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "tools/cli/file_plan.hpp"
#include "tools/cli/stopping.hpp"
#include "warpsne/checkpoints.hpp"

namespace CLI {
class App;
}

namespace warpsne::cli {

/// --save, --checkpoint-every and --time-limit. Without --save, it only passes the job through.
class Saving {
 public:
  void add_to(CLI::App& app);

  bool wanted() const { return !folder_.empty(); }
  /// Takes the folder, so that a bad one fails before any work.
  void open(FilePlan& files);
  /// In place of `open`, for a rank that leaves the folder to the first one.
  void follow() const;
  /// Makes `observer` cancel at the time limit too.
  void watch(Observer& observer) const { stopping_.watch(observer); }
  /// Runs `work`. If a signal or the time limit stops it, throws Suspended.
  void resumably(const std::function<void()>& work) const;

  /// `inputs`, which names the contents of what was read, with the options that shape the map.
  JobIdentity identity(JobIdentity inputs) const;
  /// Refuses a folder with another job's work.
  void begin(std::size_t rows, const JobIdentity& identity);
  /// The result, if this same job has finished before.
  std::optional<Embedding> earlier_result() const;

  Job prepare(const Resources& resources, const Observer& observer,
              const std::function<Job(const Observer&)>& afresh);
  Embedding finish(Job job);
  void save(const Dataset& dataset, const Embedding& embedding, const Resources& resources);

  const std::filesystem::path& folder() const { return folder_; }

 private:
  const CLI::App* app_ = nullptr;
  std::filesystem::path folder_;
  Stopping stopping_;
  std::optional<RunWriter> writer_;
  std::optional<Checkpoints> checkpoints_;
};

}  // namespace warpsne::cli
