#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "warpsne/matrix.hpp"

namespace warpsne {

class Cluster;

enum class Device { automatic, cpu, cuda };
enum class Metric { euclidean, cosine, correlation, manhattan, chebyshev };
enum class SearchMethod { automatic, exact, lists };
enum class StartKind { pca, random, supplied };
enum class ScheduleKind { fast, classic, opt_sne };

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
  /// The processes that share the job; see warpsne/cluster.hpp. Null means this one alone.
  std::shared_ptr<Cluster> cluster;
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
  ScheduleKind kind = ScheduleKind::fast;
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
  /// Neighbours for each point. Unset, three times the largest perplexity.
  std::optional<int> neighbours;
  /// How many of each row's nearest neighbours to hand back with the map.
  int keep_neighbours = 0;
  SearchOptions search;
  StartOptions start;
  DescentOptions descent;
};

}  // namespace warpsne
