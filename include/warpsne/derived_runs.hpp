#pragma once

// Runs that are made from runs: of some of their points, or with placed points added.

#include "warpsne/labels.hpp"

namespace warpsne {

/// The run's points that meet the conditions of where.hpp, with their identities, preparation and
/// columns, to be embedded again. The run's clusters become the column "parent_cluster".
Dataset subset_of(const Run& run, std::span<const std::string> conditions);
Dataset subset_of(const Run& run, std::span<const Index> rows);

/// The `Options::pca` that keeps a map of so many of the run's points in a space like its own.
std::optional<int> components_for_subset(const Run& run, std::size_t rows);

/// For each of the child's points, its row in the parent, which messages call `parent_name`.
std::vector<Index> rows_in_parent(const Dataset& child, const Dataset& parent,
                                  const std::string& parent_name);

/// Repeats in the saved run `parent` the label edits of `child`, which was made from some of its
/// points. Returns how many points were edited.
std::size_t copy_label_edits(const std::filesystem::path& child,
                             const std::filesystem::path& parent, const Observer& observer = {});

/// The mapped points and then the placed ones, measured as one map and ready to be saved. The
/// column "placed" tells them apart. Placed points take the label and the cluster that are
/// predicted for them in `transferred`, unless they have their own label.
Run with_placed(const Run& run, const Dataset& placed, const Placement& placement,
                std::span<const Column> transferred, const Resources& resources = {},
                const Observer& observer = {});

}  // namespace warpsne
