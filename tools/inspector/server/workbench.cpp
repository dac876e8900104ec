#include "tools/inspector/server/workbench.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "warpsne/detail/random_rows.hpp"
#include "warpsne/io/csv.hpp"

namespace warpsne::inspector {
namespace {

/// A large selection grows from so many of its points, which keeps the answer quick.
constexpr std::size_t most_seeds = 16;

/// Fills in the default perplexity, and throws InputError for settings that cannot work.
Options checked(Options options, MatrixView data) {
  options.perplexities = resolve_neighbourhood(data.rows, options).perplexities;
  estimate_memory(data.rows, data.cols, options);
  return options;
}

}  // namespace

Workbench::Workbench(Setup setup)
    : setup_(std::move(setup)),
      catalogue_(setup_),
      book_(dataset(), std::move(setup_.labels), setup_.journal),
      spaces_(setup_.run, setup_.options.resources) {
  label_priors({}, setup_.strength);
  const MatrixView data = setup_.run.searched();
  const bool has_map = setup_.run.embedding.map.rows() > 0;
  if (has_map) check_map(dataset().rows(), setup_.run.embedding.map);
  const bool shrunk = data.rows > 0 && resolve_neighbourhood(data.rows, setup_.options).shrunk;
  if (data.rows > 0 || !has_map) setup_.options = checked(setup_.options, data);
  board_.change([&](Scene& scene) {
    open_scene(scene);
    if (shrunk) scene.notices.emplace("the default perplexity was lowered to suit so few points");
  });
  if (data.rows == 0) return;
  Pilot& started = pilot_.emplace(data, board_);
  if (has_map) return;
  Start start = catalogue_.grid() ? grid_start(0) : Start{setup_.options};
  started.wish([&](Wishes& wishes) { wishes.start = std::move(start); });
}

void Workbench::open_scene(Scene& scene) {
  Embedding& embedding = setup_.run.embedding;
  scene.labels.set(book_.labels());
  scene.edits = book_.edits();
  scene.selection.set({});
  scene.options = setup_.options;
  scene.strength = setup_.strength;
  scene.supervised = embedding.report.supervision.has_value();
  scene.step = embedding.report.descent.schedule.steps;
  Diagnostics diagnostics = setup_.diagnostics.value_or(Diagnostics{});
  scene.cost_curve = diagnostics.cost_curve;
  scene.quality.set(
      {std::move(embedding.sigma), std::move(embedding.cost), std::move(diagnostics)});
  if (embedding.map.rows() == 0) {
    scene.activity = Activity::preparing;
    return;
  }
  scene.options.dims = static_cast<int>(embedding.map.cols());
  scene.stale = !setup_.diagnostics && setup_.run.searched().rows > 0;
  scene.map.set(std::move(embedding.map));
}

Pilot& Workbench::pilot() {
  if (!pilot_) throw InputError("this run was saved without features, so its map cannot move");
  return *pilot_;
}

void Workbench::check_rows(std::span<const Index> rows) const {
  if (rows.empty() || std::ranges::max(rows) < dataset().rows()) return;
  throw InputError(fmt::format("there is no row {}; rows count from 1 to {}",
                               std::size_t{std::ranges::max(rows)} + 1, dataset().rows()));
}

Scene Workbench::scene_with_map() const {
  Scene scene = board_.scene();
  if (!scene.map.value) throw InputError("there is no map yet; wait for its first step");
  return scene;
}

void Workbench::edit_labels(const std::function<void(LabelBook&)>& edit) {
  const std::lock_guard lock(book_mutex_);
  edit(book_);
  bool supervising = false;
  board_.change([&](Scene& scene) {
    scene.labels.set(book_.labels());
    scene.edits = book_.edits();
    supervising = scene.strength > 0;
  });
  if (supervising && pilot_) pilot_->wish([](Wishes& wishes) { wishes.priors = true; });
}

void Workbench::set_strength(double strength) {
  label_priors({}, strength);
  Pilot& steered = pilot();
  board_.change([&](Scene& scene) { scene.strength = strength; });
  steered.wish([](Wishes& wishes) { wishes.priors = true; });
}

void Workbench::restart(const Options& options) {
  Pilot& steered = pilot();
  Start start{checked(options, setup_.run.searched())};
  steered.wish([&](Wishes& wishes) { wishes = {std::move(start)}; });
}

Start Workbench::grid_start(std::size_t cell) const {
  Start start{setup_.options, catalogue_.grid_map(cell), cell};
  check_map(dataset().rows(), start.map);
  if (const auto& grid = catalogue_.grid())
    start.options.perplexities = grid->cells[cell].perplexities;
  start.options.neighbours.reset();
  start.options.dims = static_cast<int>(start.map.cols());
  return start;
}

void Workbench::pick(std::size_t grid_cell) {
  Start start = grid_start(grid_cell);
  pilot().wish([&](Wishes& wishes) { wishes = {std::move(start)}; });
}

std::vector<Index> Workbench::grow(std::span<const Index> seeds, SelectionSpace space,
                                   const SelectionOptions& options) {
  const Scene scene = scene_with_map();
  std::vector<Index> rows(seeds.begin(), seeds.end());
  for (const Index place : detail::random_rows(seeds.size(), most_seeds, seeds.size())) {
    const std::vector<Index> around =
        spaces_.around(*scene.map.value, space, seeds[place], options);
    rows.insert(rows.end(), around.begin(), around.end());
  }
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  return rows;
}

SharedNeighbours Workbench::shared_neighbours(std::span<const Index> rows, std::size_t most) {
  const Scene scene = scene_with_map();
  if (!pilot_) return {};
  const Report settings{.seed = scene.options.seed,
                        .search = {scene.options.search.metric},
                        .affinities = {scene.options.perplexities}};
  const DiagnosticOptions options = diagnostic_options(settings, scene.options.resources);
  const std::lock_guard lock(meter_mutex_);
  if (!meter_ || meter_settings_ != std::pair(options.metric, options.curve_neighbours)) {
    meter_ = NeighbourhoodMeter(setup_.run.searched(), options);
    meter_settings_ = {options.metric, options.curve_neighbours};
  }
  return meter_->measure(*scene.map.value, rows, most);
}

std::string Workbench::export_csv(std::span<const Index> rows) const {
  const Scene scene = scene_with_map();
  const Matrix& map = *scene.map.value;
  const Labels& labels = *scene.labels.value;
  CsvText csv;
  csv.text(dataset().id_name);
  for (std::size_t axis = 0; axis < map.cols(); ++axis) csv.text(fmt::format("tsne_{}", axis + 1));
  csv.text("label").end_row();
  for (std::size_t i = 0; i < (rows.empty() ? map.rows() : rows.size()); ++i) {
    const std::size_t row = rows.empty() ? i : rows[i];
    csv.text(dataset().id(row));
    for (const float coordinate : map.row(row)) csv.number(coordinate);
    const std::int32_t code = labels.codes[row];
    csv.text(code < 0 ? std::string_view() : labels.names[code]).end_row();
  }
  return csv.str();
}

}  // namespace warpsne::inspector
