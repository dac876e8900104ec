#include "host/sampling/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "warpsne/multi_scale.hpp"

namespace warpsne {

template <>
const std::vector<std::pair<std::string_view, SamplePreset>>& spellings() {
  static const std::vector<std::pair<std::string_view, SamplePreset>> names{
      {"fast", SamplePreset::fast},
      {"poster", SamplePreset::poster},
      {"kobak-berens", SamplePreset::kobak_berens}};
  return names;
}

template <>
const std::vector<std::pair<std::string_view, SampleGraphKind>>& spellings() {
  static const std::vector<std::pair<std::string_view, SampleGraphKind>> names{
      {"direct", SampleGraphKind::direct},
      {"dijkstra-distance", SampleGraphKind::dijkstra_distance},
      {"dijkstra-affinity", SampleGraphKind::dijkstra_affinity}};
  return names;
}

namespace detail {
namespace {

constexpr std::size_t fewest_sampled_rows = 4;
constexpr int published_components = 50;

std::size_t preset_count(SamplePreset preset, std::size_t rows) {
  if (preset == SamplePreset::kobak_berens) return std::min<std::size_t>(rows, 25'000);
  if (preset == SamplePreset::poster) return rows / 10;
  return std::min(rows, std::clamp<std::size_t>(rows / 10, 2'500, 100'000));
}

std::size_t sample_size(std::size_t rows, const SampleOptions& sample) {
  if (rows < fewest_sampled_rows) {
    throw InputError(
        fmt::format("sampling needs at least {} rows, not {}", fewest_sampled_rows, rows));
  }
  if (sample.rate && sample.count) throw InputError("give the sample a rate or a count, not both");
  std::size_t count = sample.count.value_or(preset_count(sample.preset, rows));
  if (sample.rate) {
    if (!(*sample.rate > 0 && *sample.rate <= 1)) {
      throw InputError(fmt::format("the sample's rate must be in (0, 1], not {}", *sample.rate));
    }
    // The nudge makes 0.29 of 100 rows 29.
    count = static_cast<std::size_t>(*sample.rate * static_cast<double>(rows) * (1 + 1e-14));
  }
  if (count < fewest_sampled_rows || count > rows) {
    throw InputError(fmt::format(
        "the sample must have from {} to {} rows (a rate from {:.3g} to 1), not {}",
        fewest_sampled_rows, rows, 1.005 * fewest_sampled_rows / static_cast<double>(rows), count));
  }
  return count;
}

/// 1,000 steps as in FIt-SNE when both papers were written.
ScheduleOptions published_schedule(double learning_rate) {
  return {.steps = 1000,
          .early_steps = 250,
          .early_exaggeration = 12,
          .learning_rate = learning_rate,
          .early_momentum = 0.5,
          .momentum = 0.8};
}

void apply_preset(SamplePreset preset, std::size_t rows, Recipe& recipe) {
  const auto sampled = static_cast<double>(recipe.count);
  const auto all = static_cast<double>(rows);
  ScheduleOptions& first = recipe.sample_descent.schedule;
  ScheduleOptions& second = recipe.full_descent.schedule;
  if (preset == SamplePreset::poster) {
    first = published_schedule(std::max(200.0, sampled / 12));
    second = {
        .steps = 750, .early_steps = 0, .learning_rate = std::max(200.0, all), .momentum = 0.5};
  } else if (preset == SamplePreset::kobak_berens) {
    recipe.sample_perplexities = multi_scale_perplexities(recipe.count);
    recipe.anchors = 10;
    recipe.start_deviation = 1e-4;
    first = published_schedule(sampled / 12);
    second = published_schedule(all / 12);
    second.late_exaggeration = 4;
  } else {
    // At full size, points cannot pass each other, and the cost stays about 0.1 higher. Shrunk and
    // briefly exaggerated, they can, while the layout holds (the presets in docs/sampling.md).
    recipe.start_deviation = 0.1;
    recipe.anchors = 10;
    second = {.early_steps = 20};
  }
}

/// Whatever the caller set wins over the preset.
ScheduleOptions overlay(ScheduleOptions given, const ScheduleOptions& preset) {
  const auto fill = [&](auto field) {
    if (!(given.*field)) given.*field = preset.*field;
  };
  // A shorter run keeps the early phase's share, and a longer early phase adds to the run.
  if (given.steps && !given.early_steps && preset.early_steps) {
    const int usual = preset.steps.value_or(10 * *preset.early_steps);
    given.early_steps = *preset.early_steps * std::clamp(*given.steps, 0, usual) / usual;
  }
  if (!given.steps && given.early_steps && preset.steps) {
    given.steps = std::clamp(*given.early_steps, 0, 1 << 30) + *preset.steps - *preset.early_steps;
  }
  fill(&ScheduleOptions::steps);
  fill(&ScheduleOptions::early_steps);
  fill(&ScheduleOptions::early_exaggeration);
  fill(&ScheduleOptions::late_exaggeration);
  fill(&ScheduleOptions::learning_rate);
  fill(&ScheduleOptions::early_momentum);
  fill(&ScheduleOptions::momentum);
  return given;
}

void check_graph_settings(std::size_t rows, const SampleOptions& sample) {
  if (sample.graph_neighbours) {
    const int k = *sample.graph_neighbours;
    if (sample.graph == SampleGraphKind::direct && sample.graph_folder.empty()) {
      throw InputError("graph neighbours apply only to a Dijkstra sample graph or a saved graph");
    }
    if (k < 3 || static_cast<std::size_t>(k) >= rows) {
      throw InputError(
          fmt::format("the graph's neighbours must be from 3 to {}, not {}", rows - 1, k));
    }
  }
  if (sample.graph_perplexity && sample.graph != SampleGraphKind::dijkstra_affinity) {
    throw InputError("a graph perplexity applies only to the sample graph dijkstra-affinity");
  }
}

}  // namespace

Recipe resolve_recipe(MatrixView data, const SampleOptions& sample, const Options& options) {
  Recipe recipe{.count = sample_size(data.rows, sample), .pca = options.pca};
  check_graph_settings(data.rows, sample);
  apply_preset(sample.preset, data.rows, recipe);
  if (!sample.perplexities.empty()) recipe.sample_perplexities = sample.perplexities;
  if (recipe.count == data.rows && !sample.rate && !sample.count) {
    recipe.notices.push_back(fmt::format("the sample is all {} rows", data.rows));
  }

  recipe.anchors = sample.anchors.value_or(
      static_cast<int>(std::min<std::size_t>(recipe.anchors, recipe.count)));
  if (recipe.anchors < 1 || static_cast<std::size_t>(recipe.anchors) > recipe.count) {
    throw InputError(fmt::format("the anchors must be from 1 to the sample's {} rows, not {}",
                                 recipe.count, recipe.anchors));
  }

  const bool published = sample.preset != SamplePreset::fast;
  if (published && !options.pca && std::min(data.cols, data.rows) > published_components) {
    recipe.pca = published_components;
    recipe.notices.push_back(
        fmt::format("the {} preset reduces the {} columns to {} principal components",
                    name_of(sample.preset), data.cols, published_components));
  }

  const ScheduleOptions& given = options.descent.schedule;
  const ScheduleKind kind = sample.schedule.value_or(
      published && given.kind == ScheduleKind::fast ? ScheduleKind::classic : given.kind);
  const auto complete = [&](DescentOptions& descent, const ScheduleOptions& wanted) {
    descent = {overlay(wanted, descent.schedule), options.descent.degrees_of_freedom};
    descent.schedule.kind = kind;
  };
  complete(recipe.sample_descent, {.steps = sample.steps});
  complete(recipe.full_descent, given);
  recipe.full_descent.cost_samples = options.descent.cost_samples;
  return recipe;
}

std::vector<double> scaled_perplexities(std::span<const double> perplexities,
                                        std::size_t sampled_rows, std::size_t rows) {
  const double factor = static_cast<double>(rows) / static_cast<double>(sampled_rows);
  std::vector<double> scaled;
  // Two decimals hide that the sample's size was rounded down.
  for (const double value : perplexities) scaled.push_back(std::round(100 * value * factor) / 100);
  return scaled;
}

void rescale(Matrix& map, double deviation) {
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < map.rows(); ++i) {
    const double offset = static_cast<double>(map(i, 0)) - map(0, 0);
    sum += offset;
    squares += offset * offset;
  }
  const auto rows = static_cast<double>(map.rows());
  const double variance = (squares - sum * sum / rows) / rows;
  const double factor = variance > 0 ? deviation / std::sqrt(variance) : 1;
  for (float& value : map.values()) value = static_cast<float>(factor * value);
}

}  // namespace detail
}  // namespace warpsne
