#include <algorithm>
#include <unordered_map>

#include "host/io/formats/formats.hpp"
#include "host/io/formats/table_layout.hpp"
#include "host/io/text.hpp"

namespace warpsne {

namespace {

/// NAME_1, NAME_2 and so on, if the first column or one that is named like a map's axis begins
/// such a run. Otherwise those named like axes, as other programs write them.
std::vector<std::string> axis_columns(const std::vector<InputSummary::Entry>& columns) {
  std::vector<std::string> ours;
  std::vector<std::string> others;
  std::string stem;
  bool first = true;
  for (const InputSummary::Entry& column : columns) {
    if (column.use == "id" || column.use == "metadata (numbers)") continue;
    const bool is_axis = io::is_map_axis_name(column.name);
    const bool leads = std::exchange(first, false) || column.name == "tsne_1";
    if (leads && column.name.ends_with("_1")) {
      stem = column.name.substr(0, column.name.size() - 1);
      ours.clear();
    }
    if (!stem.empty() && column.name == stem + std::to_string(ours.size() + 1))
      ours.push_back(column.name);
    if (is_axis) others.push_back(column.name);
  }
  return ours.empty() || stem == "column_" ? others : ours;
}

/// Such as the index that pandas and R write. It names places, not points.
bool only_counts(const TextList& ids) {
  const std::size_t first = ids[0] == "0" ? 0 : 1;
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] != std::to_string(first + row)) return false;
  }
  return true;
}

/// The map's row for each point; or none, if they are joined by position.
std::vector<Index> rows_named_by(const TextList& points, const TextList& map,
                                 const std::string& name) {
  if (points.empty() || map.empty() || only_counts(map)) return {};
  std::size_t same = 0;
  while (same < std::min(points.size(), map.size()) && points[same] == map[same]) ++same;
  if (same == points.size() && same == map.size()) return {};

  std::unordered_map<std::string_view, Index> unused;
  for (Index row = 0; row < map.size(); ++row) unused.emplace(map[row], row);
  const bool repeats = unused.size() < map.size();
  std::vector<Index> rows;
  std::size_t lacking = 0;
  for (std::size_t row = points.size(); row-- > 0;) {
    if (const auto found = unused.extract(points[row])) {
      rows.push_back(found.mapped());
    } else {
      lacking = row;
    }
  }
  if (rows.empty()) return {};
  constexpr const char* remedy = "or remove that column to join by position";
  if (only_counts(points)) {
    io::refuse(
        name,
        "names its rows in another order than the input, whose own are only counted; sort it, {}",
        remedy);
  }
  if (repeats) io::refuse(name, "gives several rows one identity; make them unique, {}", remedy);
  if (rows.size() < points.size()) {
    io::refuse(name, "has no row of its own for {}, which is row {} of the input; add it, {}",
               io::shown(points[lacking]), lacking + 1, remedy);
  }
  std::ranges::reverse(rows);
  return rows;
}

}  // namespace

Matrix read_map(const std::filesystem::path& path, const Dataset& points) {
  // Under the cosine metric, values are never moved to fit single precision.
  ReadOptions options{
      .transforms = {"none"}, .metric = Metric::cosine, .cytometry = {.compensation = "none"}};
  if (io::extension_of(path) == ".h5ad") options.matrix = "X_tsne";
  options.columns = axis_columns(describe_inputs({&path, 1}, options).columns);
  Dataset dataset = read_dataset({&path, 1}, options);
  if (dataset.sparse || dataset.cols() > 3) {
    io::refuse(path.string(),
               "has {} numeric columns, but a map has 1 to 3; name them tsne_1, tsne_2 or remove "
               "the others",
               dataset.cols());
  }
  // A column with repeats is not read as identities, but is meant as them if it has their name.
  const auto named = std::ranges::find(dataset.metadata, points.id_name, &Column::name);
  if (dataset.ids.empty() && named != dataset.metadata.end()) {
    for (std::size_t row = 0; row < named->size(); ++row) dataset.ids.push_back(named->text(row));
  }
  const std::vector<Index> rows = rows_named_by(points.ids, dataset.ids, path.string());
  return rows.empty() ? std::move(dataset.features) : select_rows(dataset.features, rows);
}

}  // namespace warpsne
