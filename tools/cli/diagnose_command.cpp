#include <fmt/core.h>

#include "tools/cli/command.hpp"
#include "tools/cli/engine_options.hpp"
#include "tools/cli/file_plan.hpp"
#include "tools/cli/input_options.hpp"
#include "tools/cli/saved_run.hpp"

namespace warpsne::cli {
namespace {

class DiagnoseCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    input_.add_to(app);
    OptionGroup group(app, "Map");
    group.path("--map FILE", map_file_, "The map, from any tool, with a row for each input row");
    group.path("--save RUN", folder_, "The run folder to make, for 'plot' and 'inspect'");
    group.numbers("--perplexity P[,P...]", options_.perplexities,
                  "That the map was made with [30]");
    group.number("--pca K", options_.pca, "Reduce to K principal components first");
    group.number("--dof V", options_.descent.degrees_of_freedom, "Of the map's kernel [1]");
    group.number("--seed N", options_.seed, "For the search and the samples [0]");
    add_search_options(app, options_.search);
    add_resource_options(app, options_.resources);
  }

  void run(Console& console) override {
    if (map_file_.empty() || folder_.empty())
      throw InputError("give both --map FILE and --save RUN");
    FilePlan files;
    files.reads(input_);
    files.reads("--map", map_file_);
    files.saves_run(folder_);
    RunWriter writer(folder_);
    writer.require_unfinished();
    Run run{input_.read(console, options_)};
    files.reads(run.dataset);
    const Matrix map = read_map(map_file_, run.dataset);
    check_map(run.dataset.rows(), map);

    const std::optional<ReducedInput> reduction = reduce_input(run, options_, console.observer());
    run.embedding = measure_map(run.searched(), map, options_, console.observer());
    const Diagnostics diagnostics = diagnose(reduction ? run.reduced : run.dataset.features,
                                             run.embedding, options_.resources, console.observer());
    if (reduction) reduction->record_in(run.embedding);
    save_diagnostics(folder_, diagnostics);
    writer.save(run.dataset, run.embedding, options_.resources, console.observer());
    console.summary(
        fmt::format("Measured a map of {} rows: KL {:.4f}", map.rows(), run.embedding.cost.total));
    console.summary(summarise(diagnostics));
    console.summary("Wrote " + folder_.string());
  }

 private:
  InputOptions input_;
  Options options_;
  std::filesystem::path map_file_, folder_;
};

const Registration<DiagnoseCommand> diagnose_registration(
    "diagnose", "Measure a map from any tool, and save it as a run");

}  // namespace
}  // namespace warpsne::cli
