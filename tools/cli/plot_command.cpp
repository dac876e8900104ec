#include <fmt/core.h>

#include "tools/cli/command.hpp"
#include "tools/cli/file_plan.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/cli/saved_run.hpp"
#include "warpsne/run_plots.hpp"
#include "warpsne/where.hpp"

namespace warpsne::cli {
namespace {

enum class Chart { map, shepard, cost, preservation, overview, markers };

class PlotCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    OptionGroup(app).positional("RUN", folder_, "A folder from --save");
    OptionGroup picture(app, "Picture");
    picture.path("-o,--output PNG", output_, "The file to write [RUN/CHART.png]");
    picture.choice("--chart NAME", chart_, "What to draw", charts());
    picture.word("--title TEXT", style_.title, "[the run's name]");
    picture.number("--plot-size PIXELS", style_.size, "The longer side of the plot, or of a panel");
    picture.choice("--scale NAME", request_.logarithmic,
                   "Of a map's or a Shepard heatmap's colours", {{"linear", false}, {"log", true}});
    OptionGroup map(app, "Map");
    map.list(
        "--colour,--color NAME[,...]", request_.colours,
        "A column, a feature or gene, labels, density, cost, conditional-cost, preservation "
        "or none. Several give a panel each, as do 'features' and patterns such as 'CD*' [labels]");
    map.word("--split COLUMN", request_.split,
             "A panel for each of its classes, such as each sample");
    add_where_option(map, where_, "Colour only these points");
    map.word("--names COLUMN|features|none", request_.names,
             "Describe the classes by keywords or by markers [clusters only]");
    map.word("--compare COLUMN[=A,B]", conditions_, "Colour by where two conditions differ");
    map.word("--by COLUMN", sample_,
             "The samples, which --compare weighs equally [sample or file]");
    OptionGroup(app, "Markers")
        .word("--of COLUMN", of_, "The heatmap's classes [the clusters, or else the label]");
    map.numbers("--range LOW,HIGH", range_, "The ends of the colours [1st and 99th percentile]");
    map.number("--point-size PIXELS", request_.point_size, "[by the number of points]");
    map.number("--columns N", request_.columns, "Panels in a row");
    OptionGroup heatmap(app, "Shepard heatmap");
    heatmap.number("--bins N", bins_, "Cells along each side [10]");
    add_resource_options(app, resources_);
  }

  void run(Console& console) override {
    check_options();
    const Run run = load_edited_run(folder_, RunParts::all, console.observer());
    if (!where_.empty()) request_.rows = rows_ = rows_where(run.dataset, where_, run.embedding.map);
    if (output_.empty()) output_ = folder_ / fmt::format("{}.png", chart_name());
    FilePlan files;
    files.reads_run(folder_, run.dataset);
    files.writes("-o", output_, {".png"});
    if (style_.title.empty()) style_.title = title_of(folder_);
    style_.subtitle = plot::subtitle_of(run.embedding.report);
    style_.threads = resources_.threads;
    plot::write_png(output_, draw(run, console));
    console.summary("Wrote " + output_.string());
  }

 private:
  static std::vector<std::pair<std::string_view, Chart>> charts() {
    return {{"map", Chart::map},           {"shepard", Chart::shepard},
            {"cost", Chart::cost},         {"preservation", Chart::preservation},
            {"overview", Chart::overview}, {"markers", Chart::markers}};
  }

  std::string_view chart_name() const { return charts()[static_cast<int>(chart_)].first; }

  void check_options() {
    const bool for_map = !request_.colours.empty() || !request_.split.empty() || !range_.empty() ||
                         request_.point_size != 0 || request_.columns != 0;
    if (for_map && chart_ != Chart::map) {
      throw InputError("--colour, --split, --range, --point-size and --columns need --chart map");
    }
    if ((!where_.empty() || !request_.names.empty()) && chart_ != Chart::map &&
        chart_ != Chart::markers) {
      throw InputError("--where and --names need --chart map or markers");
    }
    if (!of_.empty() && chart_ != Chart::markers) throw InputError("--of needs --chart markers");
    if (!sample_.empty() && conditions_.empty()) throw InputError("--by needs --compare");
    if (!conditions_.empty() && (chart_ != Chart::map || !request_.colours.empty() ||
                                 !request_.split.empty() || !request_.names.empty())) {
      throw InputError(
          "--compare draws one map in its own colours; leave out --chart, --colour, --split and "
          "--names");
    }
    if (bins_ && chart_ != Chart::shepard) throw InputError("--bins needs --chart shepard");
    if (request_.logarithmic && chart_ != Chart::shepard &&
        (chart_ != Chart::map || !conditions_.empty()))
      throw InputError("--scale needs --chart shepard, or a map without --compare");
    if (range_.empty()) return;
    if (range_.size() != 2) throw InputError("--range takes two numbers, such as 0,5");
    request_.range = {range_[0], range_[1]};
  }

  plot::Image draw_markers(const Dataset& all, Console& console) const {
    const Dataset some = where_.empty() ? Dataset() : select_rows(all, rows_);
    const Dataset& dataset = where_.empty() ? all : some;
    const Labels classes = plot::described_classes(dataset, of_, request_.names);
    return plot::draw_markers(marker_table(dataset, classes, console.observer()), classes, style_);
  }

  plot::Image draw(const Run& run, Console& console) const {
    if (chart_ == Chart::markers) return draw_markers(run.dataset, console);
    if (!conditions_.empty()) {
      const NeighbourLists nearest = neighbours_of(run, folder_, resources_, console.observer());
      return plot::draw_comparison(run.embedding.map,
                                   compare_conditions(run.dataset, nearest, conditions_, sample_,
                                                      resources_.threads, console.observer()),
                                   request_, style_);
    }
    Diagnostics diagnostics;
    if (chart_ != Chart::map || plot::needs_diagnostics(run.dataset, request_))
      diagnostics = diagnostics_of(run, folder_, resources_, console);
    const Labels labels = given_labels(run.dataset);
    const plot::Subject subject{run.dataset, run.embedding, labels, diagnostics};
    switch (chart_) {
      case Chart::map:
        return plot::draw_run(subject, request_, style_);
      case Chart::cost:
        return plot::draw_cost_curve(diagnostics, style_);
      case Chart::preservation:
        return plot::draw_preservation_curve(diagnostics, style_);
      case Chart::overview:
        return plot::draw_overview(subject, style_);
      case Chart::shepard:
      case Chart::markers:
        break;
    }
    if (bins_) {
      DiagnosticOptions options = diagnostic_options(run.embedding.report, resources_);
      options.shepard_bins = *bins_;
      diagnostics.shepard = shepard(run.searched(), run.embedding.map, options);
    }
    return plot::draw_shepard(diagnostics.shepard, request_.logarithmic, style_);
  }

  std::filesystem::path folder_, output_;
  Chart chart_ = Chart::map;
  plot::RunRequest request_;
  plot::Style style_;
  std::vector<std::string> where_;
  std::vector<Index> rows_;
  std::string conditions_, sample_, of_;
  std::vector<double> range_;
  std::optional<int> bins_;
  Resources resources_;
};

const Registration<PlotCommand> plot_registration("plot", "Draw a saved run or its diagnostics");

}  // namespace
}  // namespace warpsne::cli
