#pragma once

// What the commands that work on a saved run have in common.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/console.hpp"
#include "warpsne/diagnostics.hpp"
#include "warpsne/labels.hpp"
#include "warpsne/run_folder.hpp"
#include "warpsne/sparse.hpp"

namespace warpsne::cli {

/// A file's or folder's own name, for titles.
std::string title_of(const std::filesystem::path& path);

/// The space that the run searched. Throws InputError if it was saved without features.
MatrixView require_features(const Run& run, const std::filesystem::path& folder);

/// Makes what --label names, if anything, the label of a saved run's points.
void choose_label(Dataset& dataset, const std::vector<std::string>& column_or_files);

/// The run's diagnostics. Missing ones are computed, and kept if the folder can be written.
Diagnostics diagnostics_of(const Run& run, const std::filesystem::path& folder,
                           const Resources& resources, Console& console);

/// Saves `labels` as edits of the run's own, so that whatever opens the run sees them.
void save_labels(const std::filesystem::path& folder, const Dataset& dataset, const Labels& labels);

/// A few lines for people.
std::string summarise(const Diagnostics& diagnostics);

}  // namespace warpsne::cli
