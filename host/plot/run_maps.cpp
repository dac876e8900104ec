#include <fmt/core.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "host/plot/text.hpp"
#include "host/text/text.hpp"
#include "warpsne/run_plots.hpp"
#include "warpsne/where.hpp"

namespace warpsne::plot {
namespace {

constexpr std::size_t most_panels = 400;

/// The classes or values that colour a map.
struct ColourSource {
  std::string title;
  Labels classes;
  std::vector<float> values;
  Ramp ramp = Ramp::viridis;

  MapPlot apply(MatrixView map, const RunRequest& request) const {
    MapPlot plot{
        .map = map, .legend_title = title, .rows = request.rows, .point_size = request.point_size};
    if (!classes.codes.empty()) plot.colouring = Categories{classes.codes, classes.names};
    if (!values.empty()) {
      Values scale{.values = values, .ramp = ramp, .logarithmic = request.logarithmic};
      if (request.range) std::tie(scale.low, scale.high) = *request.range;
      plot.colouring = scale;
    }
    return plot;
  }
};

ColourSource column_source(const Column& column, bool classes) {
  if (classes) return {column.name(), labels_of(column)};
  ColourSource source{.title = column.name(), .values = std::vector<float>(column.size())};
  for (std::size_t row = 0; row < column.size(); ++row) {
    source.values[row] = static_cast<float>(column.number(row));
  }
  return source;
}

ColourSource label_source(const Subject& subject) {
  constexpr std::size_t most_listed = 100;
  const Column* given = subject.dataset.label();
  const bool measured = given != nullptr && !given->is_discrete(most_listed) &&
                        (subject.labels.names.empty() || subject.labels.names.size() > most_listed);
  if (measured) return column_source(*given, false);
  if (subject.labels.names.empty()) {
    const Column* clusters = subject.dataset.find(subject.dataset.cluster_name);
    return clusters != nullptr ? column_source(*clusters, true) : ColourSource{};
  }
  return {given != nullptr ? given->name() : "label", subject.labels};
}

std::optional<ColourSource> diagnostic_source(const Subject& subject, std::string_view name) {
  const Embedding& embedding = subject.embedding;
  if (name == "density") return ColourSource{"density 1/σ", {}, density_of(embedding.sigma)};
  if (name == "cost") return ColourSource{"cost", {}, embedding.cost.per_point, Ramp::magma};
  if (name == "conditional-cost") {
    return ColourSource{"conditional cost", {}, embedding.cost.conditional, Ramp::magma};
  }
  if (name == "preservation")
    return ColourSource{"preservation", {}, subject.diagnostics.preservation};
  return {};
}

std::vector<std::string> column_names(const Dataset& dataset) {
  std::vector<std::string> names;
  for (const Column& column : dataset.metadata) names.push_back(column.name());
  std::ranges::copy(dataset.feature_names(), std::back_inserter(names));
  return names;
}

/// Replaces each pattern, as for --columns, by the names that it matches.
std::vector<std::string> expand_patterns(const Dataset& dataset,
                                         const std::vector<std::string>& words) {
  const std::vector<std::string> known = column_names(dataset);
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const std::size_t before = names.size();
    if (word.find_first_of("*?[") != word.npos && std::ranges::count(known, word) == 0) {
      std::ranges::copy_if(known, std::back_inserter(names), [&](const std::string& name) {
        return fnmatch(word.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
      });
    }
    if (names.size() == before) names.push_back(word);
  }
  return names;
}

bool is_known(const Dataset& dataset, const std::string& name) {
  const std::vector<std::string> builtin = {
      "labels", "density", "cost", "conditional-cost", "preservation", "none", "features"};
  return name.starts_with('@') ||
         std::ranges::count(builtin, name) + std::ranges::count(column_names(dataset), name) > 0;
}

void describe(Labels& classes, const Dataset& dataset, const std::string& column,
              const std::string& names) {
  if (classes.codes.empty() || names == "none" ||
      (names.empty() && (column != dataset.cluster_name || !can_be_named(dataset))))
    return;
  const std::vector<std::string> terms =
      name_classes(dataset, classes, {.source = names, .terms = 3});
  for (std::size_t code = 0; code < terms.size(); ++code) classes.names[code] += "  " + terms[code];
}

std::string_view builtin_name(std::string_view name) {
  return name.substr(name.starts_with('@') ? 1 : 0);
}

/// The user's own columns come before the built-in names.
ColourSource find_source(const Subject& subject, const std::string& name) {
  const Dataset& dataset = subject.dataset;
  if (const Column* column = dataset.find(name))
    return column_source(*column, column->is_discrete());
  std::vector<std::string> names = dataset.feature_names();
  const std::string_view builtin = builtin_name(name);
  if (const auto found = std::ranges::find(names, name); found != names.end()) {
    return column_source(dataset.feature(found - names.begin()), false);
  }
  if (builtin == "none") return {};
  if (builtin == "labels") return label_source(subject);
  if (std::optional<ColourSource> source = diagnostic_source(subject, builtin)) {
    if (source->values.empty()) throw InputError(fmt::format("this run has no {}", builtin));
    return std::move(*source);
  }
  if (std::ranges::count(short_feature_names(dataset), name) > 0)
    return column_source(column_named(dataset, name), false);
  std::ranges::copy(column_names(dataset), std::back_inserter(names));
  for (const std::string& other : names) {
    if (!name.empty() && lower(other).find(lower(name)) != other.npos) {
      const auto same = std::ranges::find(names, lower(name), lower);
      throw InputError(fmt::format("the run has no column '{}'; did you mean '{}'?", name,
                                   same != names.end() ? *same : other));
    }
  }
  names = column_names(dataset);
  if (names.size() > 40)
    names.assign({fmt::format("{}", fmt::join(names.begin(), names.begin() + 40, ", ")), "..."});
  throw InputError(
      fmt::format("the run has no column '{}'; there are labels, density, cost, conditional-cost, "
                  "preservation, none, features, {}",
                  name, fmt::join(names, ", ")));
}

void check_panels(std::size_t count) {
  if (count > most_panels) {
    throw InputError(fmt::format("that would be {} panels, over the limit of {}; choose fewer",
                                 count, most_panels));
  }
}

std::vector<ColourSource> find_sources(const Subject& subject, const RunRequest& request) {
  std::vector<ColourSource> sources;
  if (request.colours.empty()) sources.push_back(label_source(subject));
  const auto add_features = [&](const Dataset& dataset) {
    check_panels(sources.size() + dataset.cols());
    for (std::size_t col = 0; col < dataset.cols(); ++col)
      sources.push_back(column_source(dataset.feature(col), false));
  };
  // Genes that are named in a row share one reading of their file.
  std::vector<std::string> genes;
  const auto add_genes = [&] {
    if (!genes.empty()) add_features(read_genes(subject.dataset, genes));
    genes.clear();
  };
  for (const std::string& name : expand_patterns(subject.dataset, request.colours)) {
    if (is_made_from_components(subject.dataset) && !is_known(subject.dataset, name)) {
      genes.push_back(name);
      continue;
    }
    add_genes();
    if (name == "features") {
      add_features(subject.dataset);
    } else {
      check_panels(sources.size() + 1);
      sources.push_back(find_source(subject, name));
    }
  }
  add_genes();
  for (ColourSource& source : sources)
    describe(source.classes, subject.dataset, source.title, request.names);
  if (request.logarithmic && std::ranges::all_of(sources, [](const ColourSource& source) {
        return source.values.empty();
      }))
    throw InputError("logarithmic colours need numbers; colour by a feature or a numeric column");
  return sources;
}

SheetCell cell_of(MapPlot plot, std::string caption) {
  if (std::holds_alternative<Values>(plot.colouring)) plot.legend_title.clear();
  return {std::move(plot), std::move(caption)};
}

Image draw_split(const Subject& subject, const RunRequest& request, const Style& style) {
  const Labels classes = find_source(subject, request.split).classes;
  if (classes.codes.empty()) {
    throw InputError(
        fmt::format("'{}' has no classes to split by; name a column of text or of a "
                    "few whole numbers",
                    request.split));
  }
  const std::vector<ColourSource> sources = find_sources(subject, request);
  check_panels(sources.size() * classes.names.size());
  std::vector<std::vector<Index>> members(classes.names.size());
  for (Index row = 0; row < classes.codes.size(); ++row) {
    if (request.rows && !std::ranges::binary_search(*request.rows, row)) continue;
    if (classes.codes[row] >= 0) members[classes.codes[row]].push_back(row);
  }
  Sheet sheet{.columns = sources.size() > 1 ? static_cast<int>(members.size()) : request.columns};
  for (const ColourSource& source : sources) {
    if (sources.size() > 1) sheet.row_captions.push_back(source.title);
    for (std::size_t i = 0; i < members.size(); ++i) {
      sheet.cells.push_back({source.apply(subject.embedding.map, request), classes.names[i],
                             with_commas(members[i].size()) + " points"});
      sheet.cells.back().plot.rows = members[i];
    }
  }
  return draw_sheet(sheet, style);
}

}  // namespace

std::string subtitle_of(const Report& report) {
  std::string text = with_commas(report.rows) + " points";
  if (!report.affinities.perplexities.empty()) {
    text += fmt::format(" · perplexity {:.4g}", fmt::join(report.affinities.perplexities, ", "));
  }
  text += fmt::format(" · KL {:.3f}", report.descent.kl_divergence);
  if (const auto& supervision = report.supervision) {
    text += supervision->strength > 0
                ? fmt::format(" · supervised by {} labels at strength {:g}",
                              with_commas(supervision->labelled), supervision->strength)
                : " · supervised in earlier steps";
  }
  return text;
}

Labels described_classes(const Dataset& dataset, const std::string& column,
                         const std::string& names) {
  Labels classes = classes_of(dataset, column);
  describe(classes, dataset, class_column(dataset, column), names);
  return classes;
}

bool needs_diagnostics(const Dataset& dataset, const RunRequest& request) {
  return std::ranges::any_of(request.colours, [&](const std::string& name) {
    return builtin_name(name) == "preservation" &&
           std::ranges::count(column_names(dataset), name) == 0;
  });
}

Image draw_run(const Subject& subject, const RunRequest& request, const Style& style) {
  if (!request.split.empty()) return draw_split(subject, request, style);
  const std::vector<ColourSource> sources = find_sources(subject, request);
  if (sources.size() == 1) return draw_map(sources[0].apply(subject.embedding.map, request), style);
  if (std::ranges::count_if(
          sources, [](const ColourSource& source) { return !source.classes.codes.empty(); }) > 1) {
    throw InputError("panels share one legend, so colour by at most one column of classes at once");
  }
  Sheet sheet{.columns = request.columns};
  for (const ColourSource& source : sources) {
    sheet.cells.push_back(cell_of(source.apply(subject.embedding.map, request), source.title));
  }
  return draw_sheet(sheet, style);
}

}  // namespace warpsne::plot
