#include "tools/cli/saving.hpp"

#include <set>

#include "tools/cli/arguments.hpp"
#include "tools/cli/signals.hpp"

namespace warpsne::cli {

void Saving::add_to(CLI::App& app) {
  app_ = &app;
  OptionGroup(app, "Saving")
      .path("--save RUN", folder_, "Keep the run in this folder; the same command resumes it");
  stopping_.add_to(app);
}

void Saving::open(FilePlan& files) {
  if (!wanted()) {
    if (!stopping_.given()) return;
    throw InputError("--checkpoint-every and --time-limit need --save RUN");
  }
  catch_scheduler_signals();
  files.saves_run(folder_);
  writer_.emplace(folder_);
}

void Saving::follow() const {
  if (wanted()) catch_scheduler_signals();
}

void Saving::resumably(const std::function<void()>& work) const {
  wanted() ? stopping_.resumably(folder_, work) : work();
}

JobIdentity Saving::identity(JobIdentity inputs) const {
  const std::set<std::string> harmless = {"Options", "Output", "Resources", "Saving"};
  for (const GivenOption& option : given_options(*app_)) {
    if (!harmless.contains(option.heading)) inputs[option.name] = option.value;
  }
  return inputs;
}

void Saving::begin(std::size_t rows, const JobIdentity& identity) {
  stopping_.begin_saving();
  if (writer_) {
    checkpoints_.emplace(*writer_, rows, identity, stopping_.checkpoint_seconds);
  } else if (wanted()) {
    checkpoints_.emplace(folder_, rows);
  }
}

std::optional<Embedding> Saving::earlier_result() const {
  if (!writer_ || !writer_->finished()) return std::nullopt;
  return load_run(folder_, RunParts::without_features).embedding;
}

Job Saving::prepare(const Resources& resources, const Observer& observer,
                    const std::function<Job(const Observer&)>& afresh) {
  return wanted() ? checkpoints_->prepare(resources, observer, afresh) : afresh(observer);
}

Embedding Saving::finish(Job job) {
  return wanted() ? checkpoints_->finish(std::move(job)) : warpsne::finish(std::move(job));
}

void Saving::save(const Dataset& dataset, const Embedding& embedding, const Resources& resources) {
  if (wanted()) writer_->save(dataset, embedding, resources);
}

}  // namespace warpsne::cli
