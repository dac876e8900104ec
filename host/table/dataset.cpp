#include "warpsne/io/dataset.hpp"

#include <algorithm>

#include "host/sparse/rows.hpp"
#include "host/table/memory.hpp"
#include "host/text/text.hpp"
#include "warpsne/system.hpp"

namespace warpsne {
namespace {

SparseMatrix select_sparse_rows(const SparseMatrix& matrix, std::span<const Index> rows) {
  double entries = 0;
  for (const Index row : rows)
    entries += static_cast<double>(detail::row_values(matrix, row).size());
  check_memory("reordering the sparse matrix", 8 * entries);
  return detail::select_sparse_rows(matrix, rows);
}

}  // namespace

void check_memory(const std::string& what, double bytes) {
  // Asking the system costs more than reading a small file.
  if (bytes < 0x1p26) return;
  const std::size_t available = available_memory();
  if (bytes <= static_cast<double>(available)) return;
  throw ResourceError(fmt::format(
      "{} needs {} of memory, and {} is free; read less with --per-file or --columns, or use a "
      "larger machine",
      what, format_bytes(static_cast<std::size_t>(std::min(bytes, 0x1p62))),
      format_bytes(available)));
}

std::size_t Dataset::rows() const {
  if (sparse && sparse->rows() > 0) return sparse->rows();
  if (features.data() != nullptr) return features.rows();
  if (!kept_rows.empty()) return kept_rows.size();
  if (!ids.empty()) return ids.size();
  if (!metadata.empty()) return metadata.front().size();
  return sources.empty() ? 0 : rows_in_sources();
}

std::size_t Dataset::rows_in_sources() const {
  std::size_t total = 0;
  for (const Source& source : sources) total += source.rows;
  return sources.empty() ? rows() : total;
}

std::vector<std::filesystem::path> Dataset::source_paths() const {
  std::vector<std::filesystem::path> paths;
  for (const Source& source : sources) paths.push_back(source.path);
  return paths;
}

std::size_t Dataset::cols() const {
  if (!preparation.features.empty()) return preparation.features.size();
  return sparse ? sparse->cols : features.cols();
}

std::vector<std::string> Dataset::feature_names() const {
  std::vector<std::string> names;
  for (const Feature& feature : preparation.features) names.push_back(feature.name);
  while (names.size() < cols()) names.push_back("column_" + std::to_string(names.size() + 1));
  return names;
}

void Dataset::add_source(Source source) {
  source.rows_before = sources.empty() ? 0 : sources.back().rows_before + sources.back().rows;
  sources.push_back(std::move(source));
}

Origin Dataset::origin(std::size_t row) const {
  Origin origin{0, kept_rows.empty() ? row : kept_rows[row]};
  if (sources.size() > 1 && sources.back().rows_before > 0) {
    const auto after = std::ranges::upper_bound(sources, origin.row, {}, &Source::rows_before);
    origin.source = after - sources.begin() - 1;
    origin.row -= sources[origin.source].rows_before;
  }
  while (origin.source + 1 < sources.size() && origin.row >= sources[origin.source].rows) {
    origin.row -= sources[origin.source++].rows;
  }
  return origin;
}

std::string Dataset::id(std::size_t row) const {
  if (!ids.empty()) return std::string(ids[row]);
  const Origin place = origin(row);
  const std::string number = std::to_string(place.row + 1);
  return sources.size() > 1 ? sources[place.source].name() + ":" + number : number;
}

const Column* Dataset::find(std::string_view name) const {
  const auto found = std::ranges::find(metadata, name, &Column::name);
  return found == metadata.end() ? nullptr : &*found;
}

Column Dataset::feature(std::size_t col) const {
  if (col >= cols() || (sparse ? sparse->rows() == 0 : features.data() == nullptr)) {
    throw InputError(fmt::format("the dataset holds no values for feature {}", col + 1));
  }
  std::vector<float> values(rows());
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (!sparse) {
      values[row] = features(row, col);
      continue;
    }
    const Index* end = sparse->indices.data() + sparse->offsets[row + 1];
    const Index* found = std::lower_bound(sparse->indices.data() + sparse->offsets[row], end, col);
    if (found != end && *found == col) values[row] = sparse->values[found - sparse->indices.data()];
  }
  return {preparation.features.empty() ? feature_names()[col] : preparation.features[col].name,
          std::move(values)};
}

void name_features(Preparation& preparation, std::size_t cols, const TextList& names) {
  preparation.named = names.size() == cols && cols > 0;
  preparation.features.resize(cols);
  for (std::size_t col = 0; col < cols; ++col) {
    preparation.features[col].name =
        preparation.named ? std::string(names[col]) : "column_" + std::to_string(col + 1);
  }
}

void set_column(Dataset& dataset, Column column) {
  const auto old = std::ranges::find(dataset.metadata, column.name(), &Column::name);
  (old != dataset.metadata.end() ? *old : dataset.metadata.emplace_back()) = std::move(column);
}

std::string set_clusters(Dataset& dataset, std::span<const std::int32_t> clusters,
                         std::string name) {
  const std::vector<std::string> features = dataset.feature_names();
  const auto taken = [&](const std::string& other) {
    return dataset.find(other) != nullptr || std::ranges::count(features, other) > 0;
  };
  if (name.empty())
    name = dataset.cluster_name.empty() ? unused_name("cluster", taken) : dataset.cluster_name;
  TextList numbers;
  for (std::int32_t number = 0, last = clusters.empty() ? -1 : std::ranges::max(clusters);
       number <= last; ++number)
    numbers.push_back(std::to_string(number));
  set_column(dataset,
             {name, std::vector<std::uint32_t>(clusters.begin(), clusters.end()), numbers});
  return dataset.cluster_name = name;
}

Dataset select_rows(const Dataset& dataset, std::span<const Index> rows) {
  Dataset subset{.preparation = dataset.preparation,
                 .id_name = dataset.id_name,
                 .label_name = dataset.label_name,
                 .cluster_name = dataset.cluster_name,
                 .sources = dataset.sources,
                 .image = dataset.image,
                 .sprites = dataset.sprites,
                 .notices = dataset.notices};
  const std::size_t total = dataset.rows();
  for (const Index row : rows) {
    if (row >= total)
      throw InputError(fmt::format("row {} was asked of {} rows", std::size_t{row} + 1, total));
    subset.kept_rows.push_back(dataset.kept_rows.empty() ? row : dataset.kept_rows[row]);
  }
  if (dataset.features.data() != nullptr)
    subset.features = select_rows(dataset.features.view(), rows);
  if (dataset.sparse && dataset.sparse->rows() > 0)
    subset.sparse = select_sparse_rows(*dataset.sparse, rows);
  if (!dataset.ids.empty()) subset.ids = dataset.ids.select(rows);
  for (const Column& column : dataset.metadata) subset.metadata.push_back(column.select(rows));
  return subset;
}

Matrix to_dense(const SparseMatrix& matrix) {
  check_memory(fmt::format("a dense {} x {} matrix", matrix.rows(), matrix.cols),
               4.0 * static_cast<double>(matrix.rows()) * static_cast<double>(matrix.cols));
  Matrix dense(matrix.rows(), matrix.cols);
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      dense(row, matrix.indices[at]) += matrix.values[at];
    }
  }
  return dense;
}

}  // namespace warpsne
