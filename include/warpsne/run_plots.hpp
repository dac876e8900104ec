#pragma once

// The usual pictures of a finished run.

#include <optional>
#include <string>
#include <vector>

#include "warpsne/diagnostics.hpp"
#include "warpsne/plot.hpp"
#include "warpsne/populations.hpp"

namespace warpsne::plot {

/// The labels and the diagnostics may be empty.
struct Subject {
  const Dataset& dataset;
  const Embedding& embedding;
  const Labels& labels;
  const Diagnostics& diagnostics;
};

struct RunRequest {
  /// Each names a metadata column, a feature, or else "labels", "density", "cost",
  /// "conditional-cost", "preservation", "none" or "features" (all of them). Several give a panel
  /// each. "@density" is the built-in one even if a column has that name. Empty takes the labels,
  /// or else the clusters. Points that were mapped by components also have their file's genes.
  std::vector<std::string> colours;
  /// A metadata column or "labels": one panel for each class, on the same axes.
  std::string split;
  std::optional<std::pair<double, double>> range;
  double point_size = 0;
  int columns = 0;
  /// Only these, which ascend, are coloured. Borrowed until the call returns.
  std::optional<std::span<const Index>> rows;
  /// What classes are described by, as NameOptions::source; or "none". Empty describes only
  /// clusters, if they can be named.
  std::string names;
  bool logarithmic = false;  ///< see Values
};

/// The points, perplexity and cost, and whether labels shaped the map.
std::string subtitle_of(const Report& report);

/// Whether `draw_run` would read the subject's diagnostics.
bool needs_diagnostics(const Dataset& dataset, const RunRequest& request);

Image draw_run(const Subject& subject, const RunRequest& request, const Style& style = {});

/// The classes of a column, each with what sets it apart after its name, as `names` asks.
Labels described_classes(const Dataset& dataset, const std::string& column,
                         const std::string& names = {});

Image draw_markers(const MarkerTable& table, const Labels& classes, const Style& style = {});
/// Of the request, the range, the rows and the point size count.
Image draw_comparison(MatrixView map, const Comparison& comparison, const RunRequest& request = {},
                      Style style = {});
Image draw_shepard(const Shepard& shepard, bool logarithmic, const Style& style = {});
Image draw_cost_curve(const Diagnostics& diagnostics, const Style& style = {});
Image draw_preservation_curve(const Diagnostics& diagnostics, const Style& style = {});

/// The labels, density and cost on the map, above the three charts.
Image draw_overview(const Subject& subject, const Style& style = {});

}  // namespace warpsne::plot
