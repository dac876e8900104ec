#include "host/engine/neighbours.hpp"

#include <numeric>
#include <optional>

#include "host/cluster/shares.hpp"
#include "host/engine/recall.hpp"

namespace warpsne::detail {
namespace {

/// Lists pay once the points far outnumber what a query has to look at anyway.
bool wants_lists(std::size_t rows, const NeighbourRequest& request) {
  const SearchOptions& options = request.options;
  if (options.method == SearchMethod::exact || options.recall == 1) return false;
  return options.method == SearchMethod::lists ||
         rows > std::max<std::size_t>(6000, 24 * request.k);
}

/// References that are ready to be searched, exactly or through lists.
class SearchIndex {
 public:
  SearchIndex(Context& context, Stage& stage, const Points& points, const NeighbourRequest& request)
      : backend_(context.backend()), method_(request.options.method) {
    search_.k = request.k;
    search_.norm = MetricSpace{request.options.metric}.norm();
    if (!wants_lists(points.rows, request)) {
      references_ = backend_.make_lists(points, {});
      return;
    }
    stage.part(0.15);
    lists_ = build_lists(context, points, search_.norm, request.k, request.seed);
    stage.part(0.2);
    references_ = backend_.make_lists(points, lists_->members.grouping());
    sample_.emplace(context, points, *lists_, *references_, search_, request.seed);
    search_.listed = &points;
    regions_ = sample_->regions_for(request.options.recall);
    probe(std::max(sample_->probes_for(request.options.recall, regions_),
                   lists_->members.groups_to_hold(request.k + 1)));
  }

  const std::optional<InvertedLists>& lists() const { return lists_; }
  const std::optional<RecallSample>& sample() const { return sample_; }
  bool exact() const { return search_.listed == nullptr; }
  std::size_t probes() const { return probes_; }
  std::vector<Index> order() const { return lists_ ? lists_->members.rows : std::vector<Index>{}; }

  /// Searches more widely from now on, and in the end exactly.
  void widen() {
    if (!probes_some()) search_.listed = nullptr;
    regions_ *= 2;
    probe(2 * probes_);
  }

  /// Queries that are the references themselves come with their own slots.
  std::shared_ptr<Graph> run(Stage& stage, const Points& points, const Grouping& queries,
                             std::span<const Index> own_slots) const {
    Search search = search_;
    search.queries = queries;
    search.shuffle_ties = !own_slots.empty();
    std::shared_ptr<Graph> probed;
    if (probes_some()) {
      stage.part(0.35);
      probed = lists_->centres.nearest(
          points, {.queries = queries, .k = probes_, .shuffle_ties = search.shuffle_ties},
          regions_);
    }
    stage.part(1);
    search.probes = probed.get();
    search.own_slots = own_slots;
    return backend_.search(points, *references_, search);
  }

 private:
  bool probes_some() const { return lists_ && probes_ < lists_->count(); }

  void probe(std::size_t count) {
    const std::size_t all = lists_ ? lists_->count() : 0;
    const bool saves_little = method_ == SearchMethod::automatic && 3 * count > 2 * all;
    probes_ = saves_little ? all : std::min(count, all);
  }

  Backend& backend_;
  SearchMethod method_;
  Search search_;
  std::optional<InvertedLists> lists_;
  std::shared_ptr<Lists> references_;
  std::optional<RecallSample> sample_;
  std::size_t regions_ = 0, probes_ = 0;
};

/// The references that this rank searches for: whole lists, or else a range of rows.
struct OwnQueries {
  std::vector<Index> slots;  ///< all of them
  std::vector<Index> offsets;
  RowSplit split;
  Grouping grouping;

  OwnQueries(Cluster* cluster, std::size_t rows, const std::optional<InvertedLists>& lists)
      : slots(rows + 1) {
    std::iota(slots.begin(), slots.end(), 0);
    split = split_groups(cluster, lists ? lists->members.offsets : slots);
    slots.pop_back();
    grouping.rows = split.own<const Index>(lists ? lists->members.rows : slots);
    if (!lists) return;
    for (const Index offset : lists->members.offsets) {
      const std::size_t within = offset - split.first();
      if (within <= grouping.rows.size()) offsets.push_back(static_cast<Index>(within));
    }
    grouping.offsets = offsets;
  }
};

}  // namespace

NeighbourGraph find_neighbours(const std::shared_ptr<Context>& context, const Features& features,
                               const NeighbourRequest& request) {
  Stage stage(*context, "neighbours");
  const Points& points = *features.points;
  SearchIndex index(*context, stage, points, request);
  const OwnQueries own(context->cluster(), points.rows, index.lists());

  GraphState state{context, nullptr,  {index.order()}, {request.options.metric, features.factor},
                   {},      own.split};
  while (true) {
    state.graph = index.run(stage, points, own.grouping, own.split.own<const Index>(own.slots));
    state.report = {request.options.metric, request.k};
    if (index.exact()) break;
    state.report.lists = index.lists()->count();
    state.report.probes = index.probes();
    state.report.recall = index.sample()->measure(*state.graph, own.split);
    state.report.checked_rows = index.sample()->size();
    if (state.report.recall >= request.options.recall) break;
    // Only ties can mislead the choice of probes.
    state.graph.reset();
    index.widen();
  }
  stage.finish();
  return NeighbourGraph(std::make_shared<GraphState>(std::move(state)));
}

NeighbourLists find_references(Context& context, const Points& queries, const Features& references,
                               const NeighbourRequest& request) {
  Stage stage(context, "neighbours");
  // The probes are chosen on the references alone, so that no query affects another.
  const SearchIndex index(context, stage, *references.points, request);
  const MetricSpace space{request.options.metric, references.factor};
  RowGroups groups;
  if (index.lists()) groups = group_by_list(queries, *index.lists());
  const auto graph = index.run(stage, queries, groups.grouping(), {});
  NeighbourLists lists =
      to_lists(context, *graph, space, {std::move(groups.rows)}, {index.order()});
  stage.finish();
  return lists;
}

}  // namespace warpsne::detail
