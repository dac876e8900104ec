#include "host/sampling/grid_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "host/engine/fingerprint.hpp"
#include "host/sampling/manifest.hpp"
#include "host/sampling/recipe.hpp"
#include "host/sampling/stored.hpp"
#include "warpsne/io/csv.hpp"
#include "warpsne/io/npy.hpp"

namespace warpsne {
namespace detail {
namespace {

constexpr std::string_view settings_name = "grid_settings.json";
constexpr std::string_view settings_format = "warpsne grid's settings";
constexpr std::string_view cell_format = "warpsne grid cell";
constexpr std::string_view grid_format = "warpsne grid";

Manifest schedule_fields(const ScheduleOptions& schedule) {
  return {{"kind", name_of(schedule.kind)},
          {"steps", or_null(schedule.steps)},
          {"early_steps", or_null(schedule.early_steps)},
          {"early_exaggeration", or_null(schedule.early_exaggeration)},
          {"late_exaggeration", or_null(schedule.late_exaggeration)},
          {"late_start", or_null(schedule.late_start)},
          {"learning_rate", or_null(schedule.learning_rate)},
          {"early_momentum", or_null(schedule.early_momentum)},
          {"momentum", or_null(schedule.momentum)},
          {"max_step", schedule.max_step}};
}

/// All that a cell depends on besides its perplexities and the device.
Manifest settings_fields(MatrixView data, const GridOptions& grid) {
  const Options& options = grid.options;
  const Recipe recipe = resolve_recipe(data, grid.sample, options);
  return {{"data", fingerprint_text(fingerprint(data))},
          {"seed", options.seed},
          {"dims", options.dims},
          {"pca", or_null(recipe.pca)},
          {"metric", name_of(options.search.metric)},
          {"search", name_of(options.search.method)},
          {"recall", options.search.recall.value_or(usual_recall)},
          {"neighbours", or_null(options.neighbours)},
          {"start", name_of(options.start.kind)},
          {"start_positions", fingerprint_text(fingerprint(options.start.positions))},
          {"degrees_of_freedom", options.descent.degrees_of_freedom},
          {"preset", name_of(grid.sample.preset)},
          {"sampled_rows", recipe.count},
          {"anchors", recipe.anchors},
          {"sample_graph", name_of(grid.sample.graph)},
          {"graph_neighbours", or_null(grid.sample.graph_neighbours)},
          {"graph_perplexity", or_null(grid.sample.graph_perplexity)},
          {"sample_schedule", schedule_fields(recipe.sample_descent.schedule)},
          {"schedule", schedule_fields(recipe.full_descent.schedule)}};
}

std::filesystem::path map_name(const GridCell& cell) {
  return fmt::format("maps/s{}_p{}.npy", perplexity_name(cell.sample_perplexities),
                     perplexity_name(cell.perplexities));
}

std::filesystem::path record_of(const GridCell& cell) {
  return std::filesystem::path(cell.map).replace_extension(".json");
}

std::string score_table(const Grid& grid) {
  CsvText table;
  for (const char* name : {"sample_perplexity", "perplexity", "knn", "knc", "cpd", "cpd_in_row",
                           "cpd_in_column", "kl_divergence", "seconds", "map"}) {
    table.text(name);
  }
  table.end_row();
  for (const GridCell& cell : grid.cells) {
    table.text(perplexity_name(cell.sample_perplexities)).text(perplexity_name(cell.perplexities));
    for (const std::optional<double> value : std::initializer_list<std::optional<double>>{
             cell.knn, cell.knc, cell.cpd, cell.cpd_in_row, cell.cpd_in_column, cell.kl_divergence,
             cell.seconds}) {
      table.number(std::round(1e4 * value.value_or(NAN)) / 1e4);
    }
    table.text(map_name(cell).string()).end_row();
  }
  return table.str();
}

/// Makes the folder, unless it holds other files under a grid's names.
std::filesystem::path lock_file_in(const std::filesystem::path& folder) {
  // Another task may begin the folder at any moment, and writes its settings before any of these.
  for (const char* name :
       {"maps", "samples", "scores.csv", "grid.json", "sheet.png", "scores.png", "agreement.png"}) {
    if (exists(folder / name) && !exists(folder / settings_name)) {
      throw InputError(fmt::format("{} holds {} but is not a grid's folder; choose another",
                                   folder.string(), name));
    }
  }
  make_folder(folder);
  return folder / "tasks.lock";
}

void require_settings(const std::filesystem::path& folder, const Manifest& wanted) {
  const Manifest saved = read_manifest(folder / settings_name, settings_format,
                                       [](const Manifest& all) { return all.flatten(); });
  const Manifest flat = wanted.flatten();
  for (const auto& field : flat.items()) {
    const Manifest before = saved.value(field.key(), Manifest());
    if (before == field.value()) continue;
    throw InputError(fmt::format(
        "the grid in {} was begun with other {}; repeat those, or choose another folder",
        folder.string(),
        field.key() == "/data"
            ? "data"
            : fmt::format("settings ({} was {} and is now {})", field.key().substr(1),
                          before.dump(), field.value().dump())));
  }
}

}  // namespace

std::string perplexity_name(std::span<const double> perplexities) {
  return fmt::format("{}", fmt::join(perplexities, "+"));
}

GridFolder::GridFolder(std::filesystem::path folder, MatrixView data, const GridOptions& options,
                       const Observer& observer)
    : folder_(std::move(folder)), observer_(observer), locks_(lock_file_in(folder_)) {
  const Manifest wanted = settings_fields(data, options);
  locks_.await(settings_name, observer_);
  if (!std::filesystem::exists(folder_ / settings_name)) {
    write_manifest(folder_ / settings_name, settings_format, wanted);
  }
  locks_.release(settings_name);
  require_settings(folder_, wanted);
  make_folder(folder_ / "maps");
  check_writable(folder_ / "grid.json");
}

void GridFolder::claim(GridCell& cell) const {
  look_up(cell);
  if (cell.finished) return;
  const std::string name = cell.map.stem().string();
  if (!locks_.take(name)) {
    throw InputError(fmt::format(
        "another job is writing {}; wait for that job, or give each its own share with --task I/N",
        cell.map.string()));
  }
  look_up(cell);  // That job may just have ended.
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_ / "maps")) {
    if (file.extension() == ".partial" && file.stem().stem().stem() == name) remove(file);
  }
}

SampleMap GridFolder::sample_map(const GridCell& cell,
                                 const std::function<SampleMap()>& make) const {
  const std::string name = "s" + perplexity_name(cell.sample_perplexities);
  const std::filesystem::path saved = folder_ / "samples" / name;
  locks_.await(name, observer_);
  if (!has_sample_map(saved)) {
    remove_all(saved);
    save_sample_map(saved, make());
  }
  locks_.release(name);
  return load_sample_map(saved);
}

std::filesystem::path GridFolder::checkpoint_folder(const GridCell& cell) const {
  return std::filesystem::path(cell.map).replace_extension(".checkpoint");
}

void GridFolder::look_up(GridCell& cell) const {
  cell.map = folder_ / map_name(cell);
  cell.finished = std::filesystem::exists(record_of(cell)) && std::filesystem::exists(cell.map);
  if (!cell.finished) return;
  read_manifest(record_of(cell), cell_format, [&](const Manifest& record) {
    cell.kl_divergence = record.at("kl_divergence");
    cell.seconds = record.at("seconds");
  });
}

void GridFolder::save(GridCell& cell, const Embedding& embedding) const {
  write_npy(cell.map, embedding.map);
  write_manifest(record_of(cell), cell_format,
                 {{"kl_divergence", embedding.cost.total},
                  {"seconds", cell.seconds},
                  {"report", Manifest::parse(to_json(embedding.report))}});
  remove_all(checkpoint_folder(cell));
  look_up(cell);
}

void GridFolder::save(const Grid& grid) const {
  write_file(folder_ / "scores.csv", score_table(grid));
  Manifest cells = Manifest::array();
  for (const GridCell& cell : grid.cells) {
    cells.push_back({{"sample_perplexities", cell.sample_perplexities},
                     {"perplexities", cell.perplexities},
                     {"map", map_name(cell).string()},
                     {"knn", cell.knn},
                     {"knc", or_null(cell.knc)},
                     {"cpd", or_null(cell.cpd)},
                     {"cpd_in_row", or_null(cell.cpd_in_row)},
                     {"cpd_in_column", or_null(cell.cpd_in_column)},
                     {"kl_divergence", cell.kl_divergence},
                     {"seconds", cell.seconds}});
  }
  write_manifest(folder_ / "grid.json", grid_format,
                 {{"rows", grid.row_names}, {"columns", grid.column_names}, {"cells", cells}});
}

}  // namespace detail

Grid read_grid(const std::filesystem::path& folder) {
  using detail::optional_field;
  if (!std::filesystem::exists(folder / "grid.json")) {
    throw InputError(fmt::format("{} holds no complete grid; run 'warpsne grid' to finish one",
                                 folder.string()));
  }
  const auto read = [&](const detail::Manifest& manifest) {
    Grid grid{
        .row_names = manifest.at("rows"), .column_names = manifest.at("columns"), .complete = true};
    for (const detail::Manifest& entry : manifest.at("cells")) {
      GridCell cell{.sample_perplexities = entry.at("sample_perplexities"),
                    .perplexities = entry.at("perplexities"),
                    .finished = true,
                    .kl_divergence = entry.at("kl_divergence"),
                    .seconds = entry.at("seconds"),
                    .knn = entry.at("knn"),
                    .knc = optional_field<double>(entry, "knc"),
                    .cpd = optional_field<double>(entry, "cpd"),
                    .cpd_in_row = optional_field<double>(entry, "cpd_in_row"),
                    .cpd_in_column = optional_field<double>(entry, "cpd_in_column")};
      // Built from numbers, so that the file cannot point outside its folder.
      cell.map = folder / detail::map_name(cell);
      grid.cells.push_back(std::move(cell));
    }
    if (grid.cells.empty() ||
        grid.cells.size() != grid.row_names.size() * grid.column_names.size()) {
      throw InputError(fmt::format("{} is damaged: its cells do not fill its rows and columns",
                                   (folder / "grid.json").string()));
    }
    return grid;
  };
  return detail::read_manifest(folder / "grid.json", detail::grid_format, read);
}

}  // namespace warpsne
