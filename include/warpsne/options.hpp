#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "warpsne/matrix.hpp"

namespace warpsne {

class RankGroup;
class GraphStore;
struct SampleMap;

enum class Device { automatic, cpu, cuda };
enum class Metric { euclidean, cosine, correlation, manhattan, chebyshev };
enum class SearchMethod { automatic, exact, lists };
enum class StartKind { pca, random, supplied };
enum class ScheduleKind { fast, classic, opt_sne };

/// The two published recipes also reduce data of more than 50 columns to 50 components, unless
/// `Options::pca` says otherwise.
enum class SamplePreset {
  /// A tenth of the rows, from 2,500 to 100,000; medians of 10, shrunk; a brief early phase.
  fast,
  /// Bhatti's: a tenth of the rows; copies of the nearest sampled point; 750 plain steps.
  poster,
  /// 25,000 rows at {30, 250}; medians of 10, shrunk; 1,000 steps, ending at exaggeration 4.
  kobak_berens,
};

/// How sampled points find their neighbours among each other. See sample_graph.hpp.
enum class SampleGraphKind { direct, dijkstra_distance, dijkstra_affinity };

/// Every value of one of the enums above with its spelling, such as "auto" or "opt-sne".
template <class Enum>
const std::vector<std::pair<std::string_view, Enum>>& spellings();

template <class Enum>
std::string_view name_of(Enum value) {
  for (const auto& [name, candidate] : spellings<Enum>()) {
    if (candidate == value) return name;
  }
  return {};
}

/// Where the work runs. Only the device can change the bytes of a map.
struct Resources {
  /// `automatic` takes a GPU if one works and the job is large enough, and otherwise says why not.
  Device device = Device::automatic;
  /// 0 takes the smallest of the CPU affinity, the cgroup quota and the Slurm allocation.
  int threads = 0;
  /// Bytes of host memory that the job may use. 0 takes what the system and the cgroup leave.
  std::size_t memory_limit = 0;
  /// The processes that share the job; see warpsne/ranks.hpp. Null means this one alone.
  std::shared_ptr<RankGroup> rank_group;

  /// For work that this process does by itself.
  Resources without_ranks() const {
    Resources alone = *this;
    alone.rank_group.reset();
    return alone;
  }
};

inline constexpr double usual_recall = 0.98;

struct SearchOptions {
  Metric metric = Metric::euclidean;
  /// `automatic` is exact where that is cheaper than inverted lists.
  SearchMethod method = SearchMethod::automatic;
  /// The share of true neighbours that inverted lists must find. Raising it costs time. Unset, it
  /// is `usual_recall`, except that wide data aims at that share of the affinity, or more.
  std::optional<double> recall;
};

/// Unset values come from the schedule's kind; the report holds the values used.
struct ScheduleOptions {
  /// `fast`: lays out a coarser graph first, then takes as many steps as the data and the learning
  /// rate need, which stretch the map and refresh weak edges only now and then. `classic`: 250 +
  /// 500 steps over every edge. `opt_sne`: ends both phases by watching the cost.
  /// Unset, `fast`, or `classic` under the two published sampling recipes.
  std::optional<ScheduleKind> kind;
  /// All steps, those of the early phase included. For `opt_sne`, the most allowed.
  std::optional<int> steps;
  /// Steps of the early phase, which may be 0. For `opt_sne`, the most allowed.
  std::optional<int> early_steps;
  /// Factor on attraction in the early phase (12). Higher forms clusters sooner.
  std::optional<double> early_exaggeration;
  /// Factor on attraction afterwards (1). Higher gives tighter clusters with wider gaps.
  std::optional<double> late_exaggeration;
  /// The step from which `late_exaggeration` applies; unset, the end of the early phase.
  std::optional<int> late_start;
  /// In the convention of openTSNE and FIt-SNE, which is four times scikit-learn's number.
  /// Unset, each step uses the number of rows divided by its exaggeration, and the later
  /// phase of `fast` up to three times that.
  std::optional<double> learning_rate;
  std::optional<double> early_momentum;
  /// Momentum in every step after the early phase.
  std::optional<double> momentum;
  /// The farthest that forces move a point in one step, in map units.
  double max_step = 5;
};

/// What the optimiser needs besides affinities and a start.
struct DescentOptions {
  ScheduleOptions schedule;
  /// v in the map kernel (1 + r^2 / v)^-v. Below 1, tails are heavier and finer clusters split.
  double degrees_of_freedom = 1;
  /// How many times `run` measures the cost on the way, for the report's curve.
  int cost_samples = 0;
};

struct StartOptions {
  /// `pca` keeps more of the global layout than `random`. Both have a deviation of 1e-4.
  StartKind kind = StartKind::pca;
  /// For `supplied`: one row for each point, used as it is. Borrowed until the call returns.
  MatrixView positions;
};

/// For a graph or distances that are supplied in place of features.
struct DistanceOptions {
  /// The distances were squared, as FAISS gives them.
  bool squared = false;
  /// Weigh each point's neighbours alike, in place of a perplexity. It suits short lists.
  bool uniform = false;
};

/// Sample-to-full: the map starts from that of a sample. The job's own perplexities, neighbours
/// and schedule are then those of the refinement. Whatever is unset comes from the preset.
struct SampleOptions {
  std::optional<SamplePreset> preset;  ///< unset, `fast`
  /// The share of rows to draw, in (0, 1], rounded down; or their number. At most one is set.
  std::optional<double> rate;
  std::optional<std::size_t> count;
  /// Asks for a sample and leaves its size to the preset.
  bool automatic = false;
  /// For the sample. Higher values change the global layout more than the detail.
  std::vector<double> perplexities;
  /// Refine at the sample's perplexities divided by the rate, instead of those in Options.
  bool scale_perplexity = false;
  std::optional<SampleGraphKind> graph;  ///< unset, `direct`
  /// Neighbours of each point in the graph that Dijkstra's algorithm walks. Unset, 300.
  std::optional<int> graph_neighbours;
  /// Of the affinities that `dijkstra_affinity` walks. Unset, a third of the graph's neighbours.
  std::optional<double> graph_perplexity;
  /// An unsampled point starts at the median of so many nearest sampled points.
  std::optional<int> anchors;
  /// All steps of the sample's descent.
  std::optional<int> steps;
  /// Keeps the graph of all points for later jobs; see `graph_folder` in sampling.hpp.
  std::shared_ptr<GraphStore> graph_store;
  /// A finished sample map to go on from, in place of a new one. Borrowed until the call returns.
  const SampleMap* extend = nullptr;

  /// Whether anything is said about the sample itself.
  bool wanted() const {
    return automatic || preset || rate || count || !perplexities.empty() || graph || steps ||
           extend != nullptr;
  }
};

/// Partial labels that shape the map.
struct SupervisionOptions {
  /// From 0, which gives the unsupervised map, to 1.
  std::optional<double> strength;
  /// For each point, from 0; negative for none. Borrowed until the call returns.
  std::span<const std::int32_t> labels;
};

/// Kobak and Berens's {30, rows / 100}, or {30} while the second is no larger.
std::vector<double> multi_scale_perplexities(std::size_t rows);

/// The neighbours of each point that clusters and votes rest on, and that a saved run keeps.
inline constexpr int cluster_neighbours = 15;

/// A whole job but for its input. option_table.hpp names these for the front ends.
struct Options {
  Resources resources;
  /// Dimensions of the map: 1, 2 or 3.
  int dims = 2;
  std::uint64_t seed = 0;
  /// Reduce the data to this many principal components first. Unset, it is used as it is.
  std::optional<int> pca;
  /// Roughly how many neighbours each point attends to; several values are averaged. Empty means
  /// 30, or less with a notice when there are too few rows.
  std::vector<double> perplexities;
  /// Take `multi_scale_perplexities` instead.
  bool multi_scale = false;
  /// Neighbours for each point. Unset, three times the largest perplexity.
  std::optional<int> neighbours;
  /// How many of each row's nearest neighbours to hand back with the map.
  int keep_neighbours = 0;
  SearchOptions search;
  StartOptions start;
  DescentOptions descent;
  DistanceOptions distances;
  SampleOptions sample;
  SupervisionOptions supervision;
  /// Keep what `diagnose` and the cost curve need. The map's bytes do not change.
  bool diagnostics = false;
  /// Also find clusters; see clusters.hpp.
  bool cluster = false;
  /// Higher gives more and smaller clusters. Unset, 1.
  std::optional<double> resolution;
};

}  // namespace warpsne
