#include "host/run_folder/resumable_descent.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/engine/context.hpp"
#include "host/engine/validation.hpp"
#include "host/run_folder/saved_descent.hpp"
#include "warpsne/cluster.hpp"

namespace warpsne::detail {
namespace {

constexpr double usual_checkpoint_seconds = 10;
constexpr double work_per_checkpoint = 30;

/// Moves the time that checkpoints took from the last descent to a stage of its own.
void report_checkpoints(std::vector<StageTime>& stages, double seconds) {
  const auto descent = std::find_if(stages.rbegin(), stages.rend(),
                                    [](const StageTime& time) { return time.stage == "descent"; });
  if (seconds == 0 || descent == stages.rend()) return;
  descent->seconds -= seconds;
  stages.insert(descent.base(), {"periodic checkpoints", seconds});
}

}  // namespace

ResumableDescent::ResumableDescent(std::optional<double> seconds, bool leads)
    : seconds_(seconds), leads_(leads) {
  check_range("the time between checkpoints", seconds.value_or(0), 0, 1e9);
}

Observer ResumableDescent::watch(const Observer& observer) {
  cancelled_ = observer.cancelled;
  descending_ = false;
  Observer watched = observer;
  watched.cancelled = [this] { return !descending_ && cancelled_ && cancelled_(); };
  return watched;
}

void ResumableDescent::pause(const Job& job, const std::filesystem::path& folder,
                             Progress& progress) const {
  Context& context = *job.engine.context();
  const auto agreed = [cluster = context.cluster()](bool own) {
    return cluster != nullptr ? cluster->any(own) : own;
  };
  const bool stopping = agreed(cancelled_ && cancelled_());
  const double interval = seconds_.value_or(
      std::max(usual_checkpoint_seconds, work_per_checkpoint * progress.last_seconds));
  if (job.optimiser.step() > progress.saved_step &&
      (stopping || agreed(leads_ && progress.since_saving.seconds() >= interval))) {
    progress.last_seconds = seconds_of([&] {
      const Context::Uninterrupted whole(context);
      const OptimiserState state = job.optimiser.save();
      if (leads_) save_state(folder, state);
      agreed(true);  // No rank may end the job before that is on disk.
    });
    progress.all_seconds += progress.last_seconds;
    progress.saved_step = job.optimiser.step();
    progress.since_saving = {};
  }
  if (stopping) throw Cancelled();
}

Embedding ResumableDescent::finish(Job job, const std::filesystem::path& folder) {
  Context& context = *job.engine.context();
  restore_latest_state(folder, job.result.report.rows, job.optimiser);
  Progress progress{job.optimiser.step()};
  if (context.cluster() != nullptr) {
    require_same(*context.cluster(), "the checkpoint that they see",
                 std::to_string(progress.saved_step));
  }
  if (progress.saved_step > 0) {
    context.notice(fmt::format("resuming from step {}", progress.saved_step));
  }
  descending_ = true;
  job.optimiser.run([&] { pause(job, folder, progress); });
  Embedding embedding = warpsne::finish(std::move(job));
  descending_ = false;
  report_checkpoints(embedding.report.stages, progress.all_seconds);
  return embedding;
}

}  // namespace warpsne::detail
