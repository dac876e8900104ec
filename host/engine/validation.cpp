#include "host/engine/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "warpsne/errors.hpp"

namespace warpsne::detail {
namespace {

/// Steps are clipped, so a point that starts farther out than this would never come back.
constexpr float farthest_start = 5000;

template <class T>
void check_if_set(std::string_view name, const std::optional<T>& value, double low, double high) {
  if (value) check_range(name, *value, low, high);
}

}  // namespace

void check_range(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw InputError(
      fmt::format("{} is {:.10g}; give a value from {:.10g} to {:.10g}", name, value, low, high));
}

void check_shape(std::size_t rows, std::size_t cols, std::size_t fewest_rows) {
  if (rows < fewest_rows) {
    throw InputError(fmt::format("the data has {} row{}; give at least {} rows, one for each point",
                                 rows, rows == 1 ? "" : "s", fewest_rows));
  }
  if (cols == 0) throw InputError("the data has no columns; give at least one numeric column");
  if (rows > most_rows) {
    throw InputError(
        fmt::format("the data has {} rows, and the limit is {}; embed a sample", rows, most_rows));
  }
  if (cols > most_columns) {
    throw InputError(
        fmt::format("the data has {} columns, and the limit is {}; select columns, or transpose it "
                    "so that rows are points",
                    cols, most_columns));
  }
}

void check_finite(MatrixView matrix, std::string_view what) {
  const auto values = matrix.values();
  const auto bad = [](float value) { return !std::isfinite(value); };
  const auto first = std::ranges::find_if(values, bad);
  if (first == values.end()) return;
  const auto place = static_cast<std::size_t>(first - values.begin());
  const auto count = std::count_if(first, values.end(), bad);
  throw InputError(fmt::format(
      "{} has {} at row {}, column {} ({} value{} not finite); remove those rows or fill them in",
      what, std::isnan(*first) ? "NaN" : "infinity", place / matrix.cols + 1,
      place % matrix.cols + 1, count, count == 1 ? " is" : "s are"));
}

void check_dims(int dims) {
  if (dims < 1 || dims > 3) throw InputError(fmt::format("dims is {}; give 1, 2 or 3", dims));
}

void check_components(int components, std::size_t rows, std::size_t cols) {
  if (components >= 1 && static_cast<std::size_t>(components) <= std::min(rows, cols)) return;
  throw InputError(fmt::format(
      "PCA cannot keep {} components of {} rows and {} columns; give 1 to {}, or leave PCA out",
      components, rows, cols, std::min(rows, cols)));
}

void check_perplexities(std::span<const double> perplexities, std::size_t neighbours) {
  if (perplexities.empty()) throw InputError("no perplexity was given; give at least one");
  for (const double perplexity : perplexities) {
    if (perplexity >= 1 && perplexity <= static_cast<double>(neighbours)) continue;
    throw InputError(fmt::format(
        "perplexity {:g} is impossible with {} neighbours for each row; give a value from 1 to {}",
        perplexity, neighbours, neighbours));
  }
}

void check(const SearchOptions& options) {
  check_range("recall", options.recall.value_or(1), 0.01, 1);
}

void check(const DescentOptions& options) {
  const ScheduleOptions& schedule = options.schedule;
  constexpr double most_steps = 1e7;
  check_range("the number of degrees of freedom", options.degrees_of_freedom, 0.1, 100);
  check_range("the number of cost samples", options.cost_samples, 0, most_steps);
  check_if_set("the number of steps", schedule.steps, 0, most_steps);
  check_if_set("the number of early steps", schedule.early_steps, 0,
               schedule.steps.value_or(most_steps));
  check_if_set("early exaggeration", schedule.early_exaggeration, 0.01, 1e4);
  check_if_set("late exaggeration", schedule.late_exaggeration, 0.01, 1e4);
  check_if_set("the learning rate", schedule.learning_rate, 1e-6, 1e12);
  check_if_set("early momentum", schedule.early_momentum, 0, 0.999);
  check_if_set("momentum", schedule.momentum, 0, 0.999);
  check_range("the largest step", schedule.max_step, 1e-6, 100);
  if (schedule.late_start && !schedule.late_exaggeration) {
    throw InputError("a late start does nothing alone; give a late exaggeration too");
  }
}

void check_start(MatrixView start, std::size_t rows, int dims) {
  if (start.rows != rows || start.cols != static_cast<std::size_t>(dims)) {
    throw InputError(
        fmt::format("the start is {} x {}; give {} rows and {} columns, a position for each point",
                    start.rows, start.cols, rows, dims));
  }
  check_finite(start, "the start");
  const auto values = start.values();
  const auto far =
      std::ranges::find_if(values, [](float v) { return std::fabs(v) > farthest_start; });
  if (far == values.end()) return;
  const auto place = static_cast<std::size_t>(far - values.begin());
  throw InputError(fmt::format(
      "the start has {:g} at row {}, column {}, and positions must lie within {:g} of 0; move that "
      "point in, or scale the start down (a deviation of 1e-4 is usual)",
      *far, place / start.cols + 1, place % start.cols + 1, farthest_start));
}

}  // namespace warpsne::detail
