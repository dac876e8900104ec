#include "host/engine/far_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/engine/eigenvectors.hpp"
#include "warpsne/detail/random_rows.hpp"

namespace warpsne::detail {
namespace {

/// A row is far at so many times the distance within which the others lie.
constexpr double far_ratio = 100;
constexpr std::size_t fewest_rows_for_bulk = 8;
constexpr std::size_t fewest_rows_in_far_group = 5;

/// The distance within which nine rows in ten lie. More than a tenth count as far only if they lie
/// beyond a wide gap and repeat a value, as fills do and measurements do not.
double bulk_radius(std::span<const FarthestCell> ascending) {
  const std::size_t usual = (ascending.size() - 1) * 9 / 10;
  for (std::size_t i = ascending.size() / 4; i < usual && i + 2 < ascending.size(); ++i) {
    if (ascending[i + 1].distance > 2 * far_ratio * ascending[i].distance &&
        ascending[i + 1].value == ascending[i + 2].value) {
      return ascending[i].distance;
    }
  }
  return ascending[usual].distance;
}

}  // namespace

FarthestCell farthest_cell(std::span<const float> row, std::span<const float> centre) {
  FarthestCell cell;
  for (std::size_t j = 0; j < row.size(); ++j) {
    const double distance = std::fabs(1.0 * row[j] - (centre.empty() ? 0 : centre[j]));
    if (distance > cell.distance) cell = {distance, j, row[j]};
  }
  return cell;
}

std::vector<Index> Bulk::sample_rows(std::size_t rows, std::size_t cols) {
  return random_rows(rows, std::clamp<std::size_t>((1 << 15) / (cols + 1), 31, 101), 0);
}

Bulk Bulk::of(MatrixView sample) {
  std::vector<float> centre(sample.cols);
  std::vector<float> column(sample.rows);
  for (std::size_t j = 0; j < sample.cols; ++j) {
    for (std::size_t i = 0; i < sample.rows; ++i) column[i] = sample(i, j);
    const auto middle = column.begin() + std::ssize(column) / 2;
    std::nth_element(column.begin(), middle, column.end());
    centre[j] = *middle;
  }
  std::vector<FarthestCell> cells(sample.rows);
  for (std::size_t i = 0; i < sample.rows; ++i) cells[i] = farthest_cell(sample.row(i), centre);
  Bulk bulk = of(std::move(cells));
  bulk.centre = std::move(centre);
  return bulk;
}

Bulk Bulk::of(std::vector<FarthestCell> cells) {
  std::erase_if(cells, [](const FarthestCell& cell) { return cell.distance == 0; });
  std::ranges::stable_sort(cells, {}, &FarthestCell::distance);
  return {.fine = cells.empty() ? 0 : cells[cells.size() / 4].distance,
          .limit = cells.size() < fewest_rows_for_bulk ? INFINITY : far_ratio * bulk_radius(cells)};
}

// Floats lose digits below 2^-126, which leaves room for neighbours 2^-11 of `fine` apart.
bool Bulk::survives(double factor) const { return fine == 0 || fine * factor >= 0x1p-52; }

FarValueError::FarValueError(std::string_view what, std::size_t far_row, const FarthestCell& cell)
    : InputError(fmt::format(
          "{} has {:g} at row {}, column {}, which is out of all proportion to the other values: "
          "single precision cannot hold their distances beside it; if it stands for a missing "
          "value, fill it in, or remove that row or column",
          what, cell.value, far_row + 1, cell.col + 1)),
      row(far_row) {}

void refuse_farthest(MatrixView data, std::span<const float> centre, std::string_view what) {
  std::size_t row = 0;
  FarthestCell farthest;
  for (std::size_t i = 0; i < data.rows; ++i) {
    if (const FarthestCell cell = farthest_cell(data.row(i), centre);
        cell.distance > farthest.distance) {
      row = i;
      farthest = cell;
    }
  }
  // Where most of a column is filled, the fill is its centre.
  if (!centre.empty() && std::fabs(centre[farthest.col]) > std::fabs(farthest.value)) {
    farthest.value = centre[farthest.col];
    for (row = 0; row + 1 < data.rows && data(row, farthest.col) != farthest.value;) ++row;
  }
  throw FarValueError(what, row, farthest);
}

FarRows::FarRows(std::span<const float> distances, double limit) {
  for (Index row = 0; row < distances.size(); ++row)
    (distances[row] > limit ? far : others).push_back(row);
  if (others.size() < 2) far.clear();
}

std::vector<Index> FarRows::sample() const {
  std::vector<Index> rows = random_rows(far.size(), 128, 0);
  for (Index& row : rows) row = far[row];
  return rows;
}

std::string FarRows::notice() const {
  return fmt::format(
      "the principal components were fitted without {} row{} over {:g} times as far out as the "
      "others; the first is row {}",
      far.size(), far.size() == 1 ? " that lies" : "s that lie", far_ratio, far.front() + 1);
}

void keep_far_groups_apart(Pca& pca, double spread, std::size_t count,
                           const std::function<std::vector<float>(std::size_t)>& far_row) {
  const std::size_t last = pca.components.cols() - 1;
  std::vector<double> direction(pca.mean.size());
  std::size_t hidden = 0;
  for (std::size_t i = 0; i < count && last > 0; ++i) {
    const std::vector<float> row = far_row(i);
    std::vector<double> offset(row.begin(), row.end());
    for (std::size_t j = 0; j < offset.size(); ++j) offset[j] -= pca.mean[j];
    const Parts parts = keep_part_across(offset, pca.components, last);
    if (parts.along > 4 * spread || parts.across == 0) continue;
    ++hidden;
    // Groups on opposite sides must not cancel.
    const double side = std::inner_product(offset.begin(), offset.end(), direction.begin(), 0.0);
    for (std::size_t j = 0; j < offset.size(); ++j)
      direction[j] += side < 0 ? -offset[j] : offset[j];
  }
  if (hidden < fewest_rows_in_far_group) return;
  keep_part_across(direction, pca.components, last);
  for (std::size_t j = 0; j < direction.size(); ++j)
    pca.components(j, last) = static_cast<float>(direction[j]);
}

}  // namespace warpsne::detail
