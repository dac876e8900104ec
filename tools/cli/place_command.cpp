#include <fmt/core.h>

#include "tools/cli/command.hpp"
#include "tools/cli/file_plan.hpp"
#include "tools/cli/input_options.hpp"
#include "tools/cli/job_options.hpp"
#include "tools/cli/map_picture.hpp"
#include "tools/cli/output_options.hpp"
#include "tools/cli/saved_run.hpp"
#include "warpsne/derived_runs.hpp"

namespace warpsne::cli {
namespace {

/// What is written beside the coordinates, in formats that hold columns.
std::vector<Column> placement_columns(const Placement& placement, const Dataset& mapped) {
  std::vector<float> far(placement.map.rows());
  for (const Index row : placement.far_rows) far[row] = 1;
  TextList nearest;
  for (const Index row : placement.nearest) nearest.push_back(mapped.id(row));
  std::vector<Column> columns = {{"far", std::move(far)},
                                 {"remoteness", placement.remoteness},
                                 Column::from_text("nearest", nearest)};
  if (const Column* label = mapped.label()) {
    columns.push_back(label->select(placement.nearest));
    columns.back().rename("nearest_" + label->name());
  }
  return columns;
}

class PlaceCommand : public Command {
 public:
  void add_options(CLI::App& app) override {
    OptionGroup(app).positional("RUN", run_, "A folder from 'warpsne embed --save'");
    input_.add_to(app);
    maps_.add_to(app);
    OptionGroup output(app, "Output");
    output.path("--plot PNG", plot_, "Draw the new points over the map, which is grey");
    picture_.add_to(output);
    output.path("--save RUN", saved_, "Save the mapped and the new points together as a new run");
    OptionGroup group(app, "Placing");
    group.number("--perplexity P", options_.perplexity, "Mapped points that pull on a new one [5]");
    group.number("--steps N", options_.steps, "Steps from the median of its neighbours [100]");
    group.number("--far-threshold X", options_.far_threshold,
                 "Flag points whose remoteness is above this [1.2]");
    group.choice("--search NAME", options_.method, "How neighbours are found");
    group.number("--recall R", options_.recall,
                 "Share of true neighbours that lists must find [0.98]");
    add_resource_options(app, options_.resources);
  }

  void run(Console& console) override {
    plan();
    const Run run = load_edited_run(run_, RunParts::all, console.observer());
    const Dataset& mapped = run.dataset;
    files_.reads_run(run_, mapped);
    const ReferenceMap reference = load_reference(run_);
    if (!mapped.preparation.features.empty()) input_.options.preparation = mapped.preparation;
    const Dataset dataset =
        input_.read(console, {.resources = options_.resources, .search = {reference.metric}});
    files_.reads(dataset);
    maps_.plan(files_, dataset);
    check_label_names(mapped, dataset);
    std::optional<RunWriter> writer;
    if (!saved_.empty()) writer.emplace(saved_).require_unfinished();

    const Placement placement = place_or_name_input(console, reference, dataset);
    console.summary(fmt::format("Placed {} points on a map of {} in {:.2f} s on the {}; {} are far",
                                dataset.rows(), reference.map.rows(), placement.report.seconds,
                                placement.report.device == "cpu" ? "CPU" : "GPU",
                                placement.far_rows.size()));
    std::vector<Column> transferred;
    if (mapped.label() != nullptr || !mapped.cluster_name.empty()) {
      transferred = transferred_columns(
          placement, mapped,
          neighbours_of(run, run_, options_.resources, console.observer(), false),
          options_.resources.threads);
    }
    maps_.options.extra = placement_columns(placement, mapped);
    std::ranges::copy(transferred, std::back_inserter(maps_.options.extra));
    maps_.options.reference = reference.map;
    write_and_save([&] { maps_.write(console, placement.map, dataset); },
                   [&] {
                     if (!writer) return;
                     const Run both = with_placed(run, dataset, placement, transferred,
                                                  options_.resources, console.observer());
                     save_run(*writer, both.dataset, both.embedding, {}, options_.resources,
                              console);
                   });
    if (plot_.empty()) return;
    const Column* inherited = !transferred.empty()        ? &transferred.front()
                              : mapped.label() != nullptr ? &maps_.options.extra.back()
                                                          : nullptr;
    if (picture_.style.title.empty()) picture_.style.title = title_of(input_.paths.front());
    picture_.style.threads = options_.resources.threads;
    picture_.colour_by(dataset.label() != nullptr ? dataset.label() : inherited);
    const std::string subtitle =
        fmt::format("{} new points on a map of {}", dataset.rows(), reference.map.rows());
    plot::write_png(plot_, picture_.draw(placement.map, subtitle, reference.map));
    console.summary("Wrote " + plot_.string());
  }

 private:
  void plan() {
    if (maps_.paths.empty() && plot_.empty() && saved_.empty()) {
      throw InputError(
          "nothing would be kept; give -o MAP, such as -o placed.csv, --plot PNG or --save RUN");
    }
    files_.reads_run(run_);
    files_.reads(input_);
    files_.saves_run(saved_);
    maps_.plan(files_);
    files_.writes("--plot", plot_, {".png"});
  }

  /// Predicted classes are the run's, so names that could not be drawn show before the work.
  void check_label_names(const Dataset& mapped, const Dataset& placed) const {
    if (!picture_.has_label_names()) return;
    const Column* classes =
        given_labels(mapped).codes.empty() ? mapped.find(mapped.cluster_name) : mapped.label();
    MapPicture(picture_).colour_by(placed.label() != nullptr ? placed.label() : classes);
  }

  Placement place_or_name_input(Console& console, const ReferenceMap& reference,
                                const Dataset& dataset) const {
    try {
      return place(reference, features_of(dataset), options_, console.observer());
    } catch (const InputError& error) {
      throw InputError(fmt::format("cannot place {}: {}", input_.paths[0].string(), error.what()));
    }
  }

  std::filesystem::path run_, plot_, saved_;
  FilePlan files_;
  InputOptions input_;
  OutputOptions maps_;
  MapPicture picture_;
  PlaceOptions options_;
};

const Registration<PlaceCommand> place_registration("place", "Put new points on a saved map");

}  // namespace
}  // namespace warpsne::cli
