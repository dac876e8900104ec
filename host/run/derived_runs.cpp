#include "warpsne/derived_runs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>

#include "host/text/text.hpp"
#include "warpsne/join.hpp"
#include "warpsne/where.hpp"

namespace warpsne {
namespace {

template <class T>
Buffer<T> one_after_another(std::span<const T> first, std::span<const T> second) {
  Buffer<T> both(first.size() + second.size());
  std::ranges::copy(second, std::ranges::copy(first, both.begin()).out);
  return both;
}

Matrix stacked_rows(MatrixView top, MatrixView bottom) {
  Matrix both(top.rows + bottom.rows, top.cols);
  std::ranges::copy(bottom.values(), std::ranges::copy(top.values(), both.data()).out);
  return both;
}

void stack_features(Dataset& both, const Dataset& old, const Dataset& placed) {
  if (!old.sparse || !placed.sparse) {
    const auto dense = [](const Dataset& part) {
      return part.sparse ? to_dense(*part.sparse) : part.features;
    };
    both.features = stacked_rows(dense(old), dense(placed));
    return;
  }
  const SparseMatrix &top = *old.sparse, &bottom = *placed.sparse;
  both.sparse = {
      top.cols, one_after_another<std::uint64_t>(top.offsets, std::span(bottom.offsets).subspan(1)),
      one_after_another<Index>(top.indices, bottom.indices),
      one_after_another<float>(top.values, bottom.values)};
  for (std::uint64_t& offset : std::span(both.sparse->offsets).subspan(top.offsets.size()))
    offset += top.values.size();
}

/// Adds a part's files under names that differ from all others, and where its rows lie in them.
void stack_sources(Dataset& both, const Dataset& part, const char* name_if_none) {
  const std::size_t before = both.sources.empty() ? 0 : both.rows_in_sources();
  std::vector<Index> rows = part.kept_rows;
  rows.resize(part.rows());
  if (part.kept_rows.empty()) std::iota(rows.begin(), rows.end(), 0);
  std::vector<Source> sources = part.sources;
  if (sources.empty())
    sources.push_back(
        {.rows = std::size_t{1} + std::ranges::max(rows), .distinct_name = name_if_none});
  const auto taken = [&](const std::string& name) {
    return std::ranges::count(both.sources, name, &Source::name) > 0;
  };
  for (Source& source : sources) {
    if (taken(source.name())) source.distinct_name = unused_name(source.path.string(), taken);
    both.add_source(source);
  }
  for (const Index row : rows) both.kept_rows.push_back(before + row);
}

void stack_identities(Dataset& both, const Dataset& old, const Dataset& placed) {
  TextList ids;
  for (const Dataset* part : {&old, &placed}) {
    const TextList own = ids_as_read(*part);
    for (std::size_t row = 0; row < part->rows(); ++row)
      ids.push_back(own.empty() ? both.id(ids.size()) : std::string(own[row]));
  }
  std::unordered_set<std::string_view> seen;
  bool distinct = true;
  for (std::size_t row = 0; row < ids.size() && distinct; ++row)
    distinct = seen.insert(ids[row]).second;
  TextList qualified;
  for (std::size_t row = 0; row < ids.size() && !distinct; ++row) {
    qualified.push_back(
        fmt::format("{}:{}", both.sources[both.origin(row).source].name(), ids[row]));
  }
  both.ids = distinct ? std::move(ids) : std::move(qualified);
}

/// `own` where it has a value, and `predicted` elsewhere.
Column filled_in(const Column* own, const Column& predicted) {
  if (own == nullptr) return predicted;
  TextList texts;
  for (std::size_t row = 0; row < own->size(); ++row)
    texts.push_back(std::isnan(own->number(row)) ? predicted.text(row) : own->text(row));
  return Column::categorical(own->name(), texts);
}

/// The columns of the placed points, with the predictions under the run's own names.
Dataset with_predictions(const Dataset& old, const Dataset& placed, const Placement& placement,
                         std::span<const Column> transferred) {
  Dataset columns{.metadata = placed.metadata};
  set_column(columns, {"remoteness", placement.remoteness});
  for (Column column : transferred) {
    if (column.name() == "predicted_" + old.label_name) {
      column = filled_in(placed.label() != nullptr ? placed.label() : placed.find(old.label_name),
                         column);
      column.rename(old.label_name);
    } else if (column.name() == "predicted_" + old.cluster_name) {
      column.rename(old.cluster_name);
    }
    set_column(columns, std::move(column));
  }
  return columns;
}

void stack_metadata(Dataset& both, const Dataset& old, const Dataset& columns,
                    std::size_t placed_rows) {
  for (const Dataset* owner : {&old, &columns}) {
    for (const Column& column : owner->metadata) {
      if (both.find(column.name()) != nullptr) continue;
      const auto part = [&](const Dataset& from, std::size_t rows) {
        const Column* own = from.find(column.name());
        return own != nullptr ? *own : column.select(std::vector(rows, no_neighbour));
      };
      both.metadata.push_back(
          Column::concatenate({part(old, old.rows()), part(columns, placed_rows)}));
    }
  }
  std::vector<std::uint32_t> files(both.rows());
  for (std::size_t row = 0; row < files.size(); ++row) files[row] = both.origin(row).source;
  TextList names;
  for (const Source& source : both.sources) names.push_back(source.name());
  // The reader adds that column to several files. Beside one file, it is the user's own.
  if (old.sources.size() > 1 || old.find("file") == nullptr)
    set_column(both, {"file", std::move(files), std::move(names)});
  std::vector<float> is_placed(both.rows(), 1);
  const Column* earlier = old.find("placed");
  for (std::size_t row = 0; row < old.rows(); ++row)
    is_placed[row] = earlier != nullptr && earlier->number(row) == 1 ? 1 : 0;
  set_column(both, {"placed", std::move(is_placed)});
}

}  // namespace

Dataset subset_of(const Run& run, std::span<const std::string> conditions) {
  return subset_of(run, rows_where(run.dataset, conditions, run.embedding.map));
}

Dataset subset_of(const Run& run, std::span<const Index> rows) {
  run.input();
  Dataset subset = select_rows(run.dataset, rows);
  if (const Column* clusters = subset.find(subset.cluster_name);
      clusters != nullptr && subset.label() != clusters) {
    Column parents = *clusters;
    parents.rename("parent_cluster");
    std::erase_if(subset.metadata,
                  [&](const Column& column) { return column.name() == subset.cluster_name; });
    set_column(subset, std::move(parents));
  }
  subset.cluster_name.clear();
  subset.notices.clear();
  return subset;
}

std::optional<int> components_for_subset(const Run& run, std::size_t rows) {
  if (!run.embedding.pca) return std::nullopt;
  return static_cast<int>(std::min(run.embedding.pca->components.cols(), rows));
}

std::vector<Index> rows_in_parent(const Dataset& child, const Dataset& parent,
                                  const std::string& parent_name) {
  TextList ids;
  for (std::size_t row = 0; row < parent.rows(); ++row) ids.push_back(parent.id(row));
  std::vector<Index> rows = join_rows(child, ids,
                                      {.name = parent_name,
                                       .key = JoinOptions::Key::declared,
                                       .remedy = "name the run that the subset was taken from"})
                                .rows;
  // Row numbers match those of any other data.
  if (has_identities(child)) return rows;
  const Dataset theirs = select_rows(parent, rows);
  const auto values = [](const Dataset& some) {
    return some.sparse ? std::span<const float>(some.sparse->values) : some.features.values();
  };
  if (!std::ranges::equal(values(child), values(theirs))) {
    refuse(
        parent_name,
        "has other points under the same row numbers; name the run that the subset was taken from");
  }
  return rows;
}

std::size_t copy_label_edits(const std::filesystem::path& child,
                             const std::filesystem::path& parent, const Observer& observer) {
  const Dataset part = load_run(child).dataset, whole = load_run(parent).dataset;
  const std::vector<Index> parent_rows = rows_in_parent(part, whole, parent.string());
  const LabelBook edited(part, given_labels(part), label_journal(child), observer);
  const std::vector<Index> rows = edited.edited_rows();
  std::vector<Index> targets;
  for (const Index row : rows) targets.push_back(parent_rows[row]);
  LabelBook book(whole, given_labels(whole), label_journal(parent), observer);
  assign_each(book, targets, edited.labels().column("").select(rows));
  return rows.size();
}

Run with_placed(const Run& run, const Dataset& placed, const Placement& placement,
                std::span<const Column> transferred, const Resources& resources,
                const Observer& observer) {
  const Dataset& old = run.dataset;
  Run both{{.preparation = old.preparation,
            .id_name = old.id_name,
            .label_name = old.label_name.empty() ? placed.label_name : old.label_name,
            .cluster_name = old.cluster_name,
            .image = old.image}};
  stack_features(both.dataset, old, placed);
  stack_sources(both.dataset, old, "mapped");
  stack_sources(both.dataset, placed, "placed");
  if (!old.ids.empty() || !placed.ids.empty()) stack_identities(both.dataset, old, placed);
  stack_metadata(both.dataset, old, with_predictions(old, placed, placement, transferred),
                 placed.rows());

  Embedding& embedding = both.embedding;
  embedding = {.map = stacked_rows(run.embedding.map, placement.map),
               .pca = run.embedding.pca,
               .report = run.embedding.report};
  both.project(resources, observer);
  Embedding measured = finish(reopen(both, resources, observer));
  // Finishing centres a map, and these points must stay where they were.
  measured.map = std::move(embedding.map);
  embedding = std::move(measured);
  return both;
}

}  // namespace warpsne
