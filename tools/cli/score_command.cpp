#include <CLI/CLI.hpp>
#include <set>

#include "tools/cli/command.hpp"
#include "tools/cli/engine_options.hpp"
#include "tools/cli/input_options.hpp"
#include "tools/cli/saved_run.hpp"
#include "warpsne/labels.hpp"
#include "warpsne/score.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne::cli {
namespace {

class ScoreCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    app_ = &app;
    app.add_option("FILES", input_.paths,
                   "INPUT... MAP: the data, then a map with the same rows; or RUN")
        ->required()
        ->type_name("");
    input_.add_to(app, InputOptions::Inputs::none);
    OptionGroup(app).flag("--json", json_, "Print one JSON object");
    OptionGroup group(app, "Scores");
    group.number("--neighbours,--neighbors K", options_.neighbours, "Of each row [10]");
    group.number("--class-neighbours K", options_.class_neighbours, "Of each class, for KNC [4]");
    group.text("--rows N|all", "Rows to score [all up to 20000, else 3000]",
               [this](const std::string& word) {
                 options_.rows = word == "all" ? SIZE_MAX : OptionGroup::parse<std::size_t>(word);
               });
    group.number("--pair-rows N", options_.pair_rows, "Rows whose distances CPD compares [1000]");
    group.choice("--metric NAME", engine_.search.metric, "Distance between input rows");
    group.number("--pca K", engine_.pca, "Score against K principal components");
    group.number("--seed N", engine_.seed, "For drawing rows [0]");
    add_resource_options(app, engine_.resources);
  }

  void run(Console& console) override {
    if (input_.paths.size() > 1) return score_files(console);
    if (is_run_folder(input_.paths.front())) return score_run(console);
    throw InputError("score needs an INPUT and then a MAP, or a saved RUN");
  }

 private:
  void score_files(Console& console) {
    const std::filesystem::path map_file = input_.paths.back();
    input_.paths.pop_back();
    Dataset dataset = input_.read(console, engine_);
    const Matrix map = read_map(map_file, dataset);
    const MatrixView data = dense_features(dataset, engine_, console);
    if (engine_.pca) dataset.features = reduce(data, engine_, console.observer()).features;
    print_scores(dataset.features, map, dataset, console);
  }

  void score_run(Console& console) {
    const std::set<std::string> usable = {"FILES",       "--label",      "--json",
                                          "--quiet",     "--seed",       "--rows",
                                          "--pair-rows", "--neighbours", "--class-neighbours"};
    for (const GivenOption& option : given_options(*app_)) {
      if (option.heading == "Resources" || usable.contains(option.name)) continue;
      throw InputError(option.name + " does not apply to a saved run; give its input and a map");
    }
    Run run = load_edited_run(input_.paths.front());
    choose_label(run.dataset, input_.options.labels);
    engine_.search.metric = run.embedding.report.search.metric;
    print_scores(require_features(run, input_.paths.front()), run.embedding.map, run.dataset,
                 console);
  }

  void print_scores(MatrixView data, MatrixView map, const Dataset& dataset, Console& console) {
    options_.resources = engine_.resources;
    options_.metric = engine_.search.metric;
    options_.seed = engine_.seed;
    const Scores scores =
        score(data, map, class_labels(dataset, console).codes, options_, console.observer());
    console.result(json_ ? to_json(scores) : summarise(scores));
  }

  const CLI::App* app_ = nullptr;
  InputOptions input_;
  Options engine_;
  ScoreOptions options_;
  bool json_ = false;
};

const Registration<ScoreCommand> score_registration("score",
                                                    "Measure how faithful any tool's map is");

}  // namespace
}  // namespace warpsne::cli
