// Columns that were added to a finished run. They have an archive of their own, so that the run's
// files never change.

#include <fmt/core.h>

#include <algorithm>

#include "host/run/lock_file.hpp"
#include "host/run/run_archive.hpp"
#include "host/run/saved_dataset.hpp"
#include "warpsne/io/files.hpp"

namespace warpsne {
namespace {

using detail::added_columns_kind;
using detail::Archive;

void read_added(const std::filesystem::path& folder,
                const std::function<void(const Archive&)>& reader) {
  if (!exists(folder / added_columns_kind.index_name)) return;
  Archive::read(folder, added_columns_kind, "delete columns.json, and add the columns again",
                reader);
}

std::string file_of(int number) { return fmt::format("added_{}", number); }

/// Those that the latest change replaced stay until the next, as a reader may still want them.
void discard_replaced(Archive& archive) {
  archive.discard_if([&](const std::string& array) {
    const std::string file = array.substr(0, array.find_first_of("._", file_of(0).size()));
    return file.starts_with("added_") &&
           std::none_of(
               archive["columns"].begin(), archive["columns"].end(),
               [&](const detail::Json& entry) { return file_of(entry["number"]) == file; });
  });
}

}  // namespace

void detail::get_added_columns(const std::filesystem::path& folder, std::size_t rows,
                               Dataset& dataset) {
  read_added(folder, [&](const Archive& archive) {
    for (const Json& entry : archive["columns"]) {
      set_column(dataset, get_column(archive, file_of(entry.at("number")), entry, rows));
    }
    dataset.label_name = archive.optional<std::string>("label_name").value_or(dataset.label_name);
    dataset.cluster_name =
        archive.optional<std::string>("cluster_name").value_or(dataset.cluster_name);
  });
}

void add_columns(const std::filesystem::path& folder, std::span<const Column> columns,
                 const ColumnRoles& roles, const Observer& observer) {
  Dataset own;
  std::size_t rows = 0;
  detail::read_run(folder, [&](const Archive& run) {
    rows = run["rows"];
    own = detail::get_dataset(run, rows, RunParts::without_features);
  });
  const detail::LockFile lock(folder / detail::run_lock_name);
  lock.await({}, observer);
  Archive archive(folder, added_columns_kind);
  archive.fields().update({{"columns", detail::Json::array()}, {"numbers_used", 0}});
  read_added(folder, [&](const Archive& earlier) { archive.fields() = earlier.fields(); });

  const auto place_of = [&](const std::string& name) {
    detail::Json& entries = archive["columns"];
    return std::find_if(entries.begin(), entries.end(),
                        [&](const auto& entry) { return entry["name"] == name; });
  };
  const std::vector<std::string> features = own.feature_names();
  for (const Column& column : columns) {
    if ((own.find(column.name()) != nullptr && column.name() != own.cluster_name) ||
        std::ranges::count(features, column.name()) > 0) {
      throw InputError(fmt::format(
          "{} has a column '{}' from its input, which is never replaced; rename the new one",
          folder.string(), column.name()));
    }
    if (column.size() != rows) {
      throw InputError(
          fmt::format("the column '{}' has {} values; give one for each of the run's {} rows",
                      column.name(), column.size(), rows));
    }
  }
  discard_replaced(archive);
  for (const Column& column : columns) {
    // A new number each time, so that a reader never meets new values under an old index.
    const int number = archive["numbers_used"] = archive["numbers_used"].get<int>() + 1;
    detail::Json entry = detail::put_column(archive, file_of(number), column);
    entry["number"] = number;
    if (const auto old = place_of(column.name()); old != archive["columns"].end())
      archive["columns"].erase(old);
    archive["columns"].push_back(std::move(entry));
  }
  for (const auto& [role, name] :
       {std::pair("label_name", roles.label), {"cluster_name", roles.clusters}}) {
    if (name.empty()) continue;
    if (own.find(name) == nullptr && place_of(name) == archive["columns"].end()) {
      throw InputError(fmt::format("{} has no column '{}'", folder.string(), name));
    }
    archive[role] = name;
  }
  archive.commit();
}

}  // namespace warpsne
