#include <fmt/core.h>

#include <algorithm>

#include "tools/cli/command.hpp"
#include "tools/cli/embed_outputs.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/cli/saved_run.hpp"
#include "tools/cli/unlabelled_option.hpp"
#include "warpsne/steering.hpp"

namespace warpsne::cli {
namespace {

class SteerCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    OptionGroup(app).positional("RUN", folder_, "A folder from --save, which is left as it is");
    outputs_.add_to(app);
    OptionGroup(app, "Output").path("--save RUN", saved_, "Save the steered map as a new run");
    add_job_options(app, options_, Task::steer);
    unlabelled_.add_to(app);
    OptionGroup group(app, "Steering");
    group.number("--perturb N", perturbation_.steps, "Steps of a random walk to take first [0]");
    group.number("--perturb-size X", perturbation_.size, "Of a step, over the map's radius [0.05]");
    group.path("--rows FILE", rows_file_, "Perturb only these, as 'warpsne select' lists them");
    group.number("--seed N", perturbation_.seed, "Of the walk [0]");
    group.number("--steps N", steps_, "Steps of descent afterwards [250]");
  }

  void run(Console& console) override {
    check_options();
    Run run = load_run(folder_);
    files_.reads_run(folder_, run.dataset);
    const Labels labels =
        LabelBook(run.dataset, unlabelled_.labels_in(run.dataset, options_, console),
                  label_journal(folder_), console.observer())
            .labels();
    std::optional<double>& strength = options_.supervision.strength;
    if (!strength) strength = run.embedding.report.options.supervision.strength;
    options_.supervision.labels = labels.codes;
    resolve(options_, run.input().shape());
    outputs_.prepare(files_, run.dataset, title_of(folder_), options_.resources, labels);
    std::optional<RunWriter> writer;
    if (!saved_.empty()) writer.emplace(saved_).require_unfinished();

    Embedding steered = steer(run, labels, console);
    if (outputs_.wants_neighbours())
      steered.neighbours =
          neighbours_of(run, folder_, options_.resources, console.observer(), false);
    console.summary(summarise(steered.report));
    outputs_.write(console, steered, run.dataset, writer, labels);
  }

 private:
  void check_options() {
    if (outputs_.empty() && saved_.empty()) {
      throw InputError("nothing would be kept; give -o MAP, --plot PNG or --save RUN");
    }
    if (steps_ < 0) throw InputError(fmt::format("--steps must be 0 or more, not {}", steps_));
    if (!rows_file_.empty() && perturbation_.steps == 0) throw InputError("--rows needs --perturb");
    files_.reads_run(folder_);
    files_.reads("--rows", rows_file_);
    files_.saves_run(saved_);
    outputs_.plan(files_);
  }

  Embedding steer(Run& run, const Labels& labels, Console& console) const {
    Matrix& map = run.embedding.map;
    Perturbation perturbation = perturbation_;
    std::vector<Index> rows;
    if (!rows_file_.empty()) perturbation.rows = rows = read_listed_rows(rows_file_, map.rows());
    perturb(map, perturbation);
    Job job = reopen(run, options_.resources, console.observer());
    supervise(job, labels.codes, options_.supervision.strength.value_or(0));
    for (int step = 0; step < steps_; ++step) {
      console.progress("steering", static_cast<double>(step) / steps_);
      job.optimiser.advance(1);
    }
    if (steps_ > 0) console.progress("steering", 1);
    return finish(std::move(job));
  }

  std::filesystem::path folder_, saved_, rows_file_;
  FilePlan files_;
  EmbedOutputs outputs_;
  UnlabelledOption unlabelled_;
  Perturbation perturbation_{.steps = 0};
  int steps_ = 250;
  Options options_;
};

const Registration<SteerCommand> steer_registration(
    "steer", "Go on from a saved map, with labels or a perturbation");

}  // namespace
}  // namespace warpsne::cli
