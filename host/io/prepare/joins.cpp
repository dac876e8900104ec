// Metadata tables and sample sheets.

#include <algorithm>
#include <unordered_map>

#include "host/io/formats/table.hpp"
#include "host/io/prepare/load.hpp"
#include "host/io/text.hpp"

namespace warpsne::io {
namespace {

namespace fs = std::filesystem;

std::size_t rows_in_sources(const Dataset& dataset) {
  std::size_t total = 0;
  for (const Source& source : dataset.sources) total += source.rows;
  return dataset.sources.empty() ? dataset.rows() : total;
}

/// For each row of the dataset, the table's row with its identity, or `no_neighbour`.
std::vector<Index> match_identities(const Dataset& dataset, const TextList& keys,
                                    const std::string& name) {
  std::unordered_map<std::string_view, Index> rows;
  std::optional<std::size_t> repeated;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (!rows.try_emplace(keys[row], row).second && !repeated) repeated = row;
  }
  std::vector<Index> matches(dataset.rows(), no_neighbour);
  for (std::size_t row = 0; row < matches.size(); ++row) {
    const auto found = rows.find(dataset.id(row));
    if (found == rows.end()) continue;
    if (repeated) {
      refuse(name,
             "rows {} and {} both have the identity {}; remove one, or join by position with "
             "--id-column none",
             rows[keys[*repeated]] + 1, *repeated + 1, shown(keys[*repeated]));
    }
    matches[row] = found->second;
  }
  return matches;
}

void add_selected(Dataset& dataset, const SideTable& table, std::size_t key,
                  std::span<const Index> rows) {
  for (std::size_t col = 0; col < table.columns.size(); ++col) {
    if (col != key) add_metadata(dataset, table.column(col).select(rows));
  }
}

/// Returns false if the table and the dataset share no identities.
bool join_by_identity(Dataset& dataset, const SideTable& table, const std::string& name,
                      const std::string& id_column) {
  const auto named =
      std::ranges::find(table.names, id_column.empty() ? dataset.id_name : id_column);
  const bool insist = !id_column.empty() && named != table.names.end();
  // Rows that were dropped or drawn are known by their numbers, which a table of ours repeats.
  const bool generated =
      named != table.names.end() && (insist || table.rows() != rows_in_sources(dataset));
  if (id_column == "none" || (dataset.ids.empty() && !generated)) return false;
  const std::size_t key =
      named != table.names.end() ? named - table.names.begin() : table.id_column.value_or(0);
  if (key != table.id_column && named == table.names.end() && table.column(key).is_numeric())
    return false;
  const std::vector<Index> rows = match_identities(dataset, table.columns[key], name);
  const auto absent = static_cast<std::size_t>(std::ranges::count(rows, no_neighbour));
  // With nothing in common, a table beside unnamed rows just has the wrong length.
  if (absent == rows.size() && (named == table.names.end() || (dataset.ids.empty() && !insist)))
    return false;
  if (absent > 0) {
    const std::string example = dataset.id(std::ranges::find(rows, no_neighbour) - rows.begin());
    const std::string text =
        fmt::format("column {} lacks {} of the input's {} identities, such as {}",
                    shown(table.names[key]), absent, rows.size(), shown(example));
    // Two different numberings overlap by chance, and would pair the wrong rows.
    if (absent == rows.size() || (parse_number(example) && !insist)) {
      refuse(
          name,
          "{}; name the shared column with --id-column, or join by position with --id-column none",
          text);
    }
    dataset.notices.push_back(fmt::format("{}: {}; their metadata is empty", name, text));
  }
  add_selected(dataset, table, key, rows);
  return true;
}

void join_metadata(Dataset& dataset, const fs::path& path, const ReadOptions& options,
                   Monitor& monitor) {
  const SharedBytes bytes = open_bytes(path);
  if (auto column = read_single_column(path, bytes, rows_in_sources(dataset))) {
    add_metadata(dataset, for_kept_rows(dataset, std::move(*column), path.string()));
    return;
  }
  const SideTable table = read_side_table(path, bytes, {.header = true}, monitor);
  if (join_by_identity(dataset, table, path.string(), options.table.id_column)) return;
  if (!dataset.ids.empty() && options.table.id_column != "none") {
    dataset.notices.push_back(
        path.string() + ": shares no identities with the input, so it was joined by position");
  }
  for (std::size_t col = 0; col < table.columns.size(); ++col) {
    Column column = for_kept_rows(dataset, table.column(col), path.string());
    if (col != table.id_column || !dataset.ids.empty() ||
        std::ranges::count(options.labels, column.name()) > 0) {
      add_metadata(dataset, std::move(column));
      continue;
    }
    dataset.ids = dataset.kept_rows.empty() ? table.columns[col]
                                            : table.columns[col].select(dataset.kept_rows);
    dataset.id_name = table.names[col];
  }
}

/// The sheet's rows that name the source: by its path, or else its file name, with or without the
/// extension.
std::vector<Index> sheet_rows(const TextList& names, const Source& source) {
  std::vector<Index> by_path;
  std::vector<Index> by_name;
  const fs::path path = source.path.lexically_normal();
  for (Index row = 0; row < names.size(); ++row) {
    std::string text(names[row]);
    std::ranges::replace(text, '\\', '/');
    const fs::path entry = fs::path(text).lexically_normal();
    if (("/" + path.string()).ends_with("/" + entry.string())) by_path.push_back(row);
    if (entry.filename() == path.filename() || entry.filename() == path.stem())
      by_name.push_back(row);
  }
  return by_path.empty() ? by_name : by_path;
}

void join_sample_sheet(Dataset& dataset, const fs::path& path, Monitor& monitor) {
  const SideTable table = read_side_table(path, open_bytes(path), {.header = true}, monitor);
  std::size_t key = 0;
  std::ptrdiff_t most = 0;
  for (std::size_t col = 0; col < table.columns.size(); ++col) {
    const auto named = std::ranges::count_if(dataset.sources, [&](const Source& source) {
      return !sheet_rows(table.columns[col], source).empty();
    });
    if (named > most) std::tie(most, key) = std::pair(named, col);
  }
  std::vector<Index> row_of_source;
  for (const Source& source : dataset.sources) {
    const std::vector<Index> rows = sheet_rows(table.columns[key], source);
    if (rows.size() != 1) {
      refuse(path.string(),
             "has {} for the file {} in column {}; a sample sheet needs one row for each input "
             "file, with its whole name",
             counted(rows.size(), "row"), source.name(), shown(table.names[key]));
    }
    row_of_source.push_back(rows.front());
  }
  std::vector<Index> rows(dataset.rows());
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row] = row_of_source[dataset.origin(row).source];
  // A column of names without their extension, such as "sample", is worth colouring by.
  const bool repeats_file = table.names[key] == "file" && dataset.find("file") != nullptr;
  add_selected(dataset, table, repeats_file ? key : table.columns.size(), rows);
}

}  // namespace

Column for_kept_rows(const Dataset& dataset, Column column, const std::string& origin) {
  const std::size_t total = rows_in_sources(dataset);
  if (column.size() != total) {
    const bool for_files = column.size() > 1 && column.size() == dataset.sources.size();
    refuse(origin, "has {}, but the input has {}; each row needs one, in the same order{}",
           counted(column.size(), "row"), total,
           for_files ? ". A table with a row for each file goes to --sample-sheet"
           : column.size() + 1 == total ? ", below a header if there are several columns"
                                        : "");
  }
  return dataset.kept_rows.empty() ? std::move(column) : column.select(dataset.kept_rows);
}

std::string add_metadata(Dataset& dataset, Column column) {
  column.rename(unused_name(
      column.name(), [&](const std::string& name) { return dataset.find(name) != nullptr; }));
  return dataset.metadata.emplace_back(std::move(column)).name();
}

void join_tables(Dataset& dataset, const ReadOptions& options, Monitor& monitor) {
  if (!options.sample_sheet.empty()) join_sample_sheet(dataset, options.sample_sheet, monitor);
  for (const fs::path& path : options.metadata) join_metadata(dataset, path, options, monitor);
}

}  // namespace warpsne::io
