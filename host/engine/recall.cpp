#include "host/engine/recall.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "warpsne/detail/math/random.hpp"
#include "warpsne/detail/random_rows.hpp"

namespace warpsne::detail {
namespace {

constexpr std::size_t sampled_rows = 512;

/// Sums in another order can differ by this share.
constexpr float rounding = 1e-5F;

Index group_holding(const RowGroups& groups, Index place) {
  return static_cast<Index>(std::ranges::upper_bound(groups.offsets, place) -
                            groups.offsets.begin() - 1);
}

struct HostRows {
  std::vector<Index> indices;
  std::vector<float> values;

  HostRows(Backend& backend, const Graph& graph, std::span<const Index> rows)
      : indices((rows.empty() ? graph.rows : rows.size()) * graph.k), values(indices.size()) {
    backend.download(graph, rows, indices, values);
  }
};

}  // namespace

RecallSample::RecallSample(Context& context, const Points& points, const InvertedLists& lists,
                           const Lists& references, const Search& search, std::uint64_t seed)
    : context_(context),
      points_(points),
      lists_(lists),

      k_(std::min(search.k, points.rows - 1)),
      slots_(random_rows(points.rows, k_ > 0 ? sampled_rows : 0, math::mix(seed + 1))),
      radius_(slots_.size()),
      needed_(slots_.size()) {
  if (slots_.empty()) return;
  for (const Index slot : slots_) rows_.push_back(lists.members.rows[slot]);
  // One more neighbour shows whether the last place is tied.
  const std::size_t width = std::min(k_ + 1, points.rows - 1);
  Backend& backend = context.backend();
  const HostRows exact(
      backend,
      *backend.search(points, references,
                      {.queries = {rows_}, .own_slots = slots_, .k = width, .norm = search.norm}),
      {});

  context.workers().blocks(size(), 32, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t i = begin; i < end; ++i) {
      const auto distances = std::span(exact.values).subspan(i * width, width);
      const float spare = width > k_ ? *std::ranges::max_element(distances) : INFINITY;
      for (std::size_t e = 0; e < width; ++e) {
        if (distances[e] >= spare) continue;
        needed_[i].push_back(group_holding(lists.members, exact.indices[i * width + e]));
        radius_[i] = std::max(radius_[i], distances[e]);
      }
      if (needed_[i].size() < k_) radius_[i] = spare;
    }
  });
}

std::vector<Index> RecallSample::found_in(const Places& places, std::size_t most) const {
  const HostRows nearest(context_.backend(), *places.nearest(most), {});
  std::vector<Index> found(size() * most);
  context_.workers().blocks(size(), 32, [&](std::size_t begin, std::size_t end, int) {
    std::vector<std::pair<float, Index>> order(most);
    std::vector<Index> held(places.count);
    for (std::size_t i = begin; i < end; ++i) {
      for (std::size_t e = 0; e < most; ++e)
        order[e] = {nearest.values[i * most + e], nearest.indices[i * most + e]};
      std::ranges::sort(order);
      for (const Index list : needed_[i]) ++held[places.holding(list)];
      auto total = static_cast<Index>(k_ - needed_[i].size());
      for (std::size_t e = 0; e < most; ++e) found[i * most + e] = total += held[order[e].second];
      for (const Index list : needed_[i]) held[places.holding(list)] = 0;
    }
  });
  return found;
}

std::size_t RecallSample::fewest(const Places& places, double recall) const {
  const auto rows = static_cast<double>(size());
  for (std::size_t tried = 0; tried < places.count && size() > 0;) {
    const std::size_t most = std::min(places.count, std::max<std::size_t>(64, 4 * tried));
    const std::vector<Index> found = found_in(places, most);
    for (; tried < most; ++tried) {
      double sum = 0;
      double squares = 0;
      for (std::size_t i = 0; i < size(); ++i) {
        const double share = found[i * most + tried] / static_cast<double>(k_);
        sum += share;
        squares += share * share;
      }
      const double standard_error = std::sqrt(std::max(0.0, squares - sum * sum / rows)) / rows;
      if (sum / rows - 2 * standard_error >= recall) return tried + 1;
    }
  }
  return places.count;
}

std::size_t RecallSample::regions_for(double recall) const {
  const Centres& centres = lists_.centres;
  const RowGroups& regions = centres.filing();
  if (regions.count() == 1) return 1;
  return fewest({regions.count(),
                 [&](std::size_t most) { return centres.nearest_regions(points_, {rows_}, most); },
                 [&](Index list) { return group_holding(regions, list); }},
                1 - (1 - recall) / 8);
}

std::size_t RecallSample::probes_for(double recall, std::size_t regions) const {
  const auto nearest = [&](std::size_t most) {
    return lists_.centres.nearest(points_, {.queries = {rows_}, .k = most}, regions);
  };
  return fewest({lists_.count(), nearest, [](Index list) { return list; }}, recall);
}

double RecallSample::measure(const Graph& graph, const RowSplit& split) const {
  const std::size_t skipped = std::ranges::lower_bound(slots_, split.first()) - slots_.begin();
  std::vector<Index> rows;
  for (const Index slot : slots_) {
    if (slot - split.first() < graph.rows) rows.push_back(slot - static_cast<Index>(split.first()));
  }
  std::size_t hits = 0;
  if (!rows.empty()) {
    const HostRows found(context_.backend(), graph, rows);
    for (std::size_t e = 0; e < found.values.size(); ++e)
      hits += found.values[e] <= radius_[skipped + e / k_] * (1 + rounding) ? 1 : 0;
  }
  return static_cast<double>(split.total(hits)) / static_cast<double>(size() * k_);
}

}  // namespace warpsne::detail
