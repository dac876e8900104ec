#pragma once

#include <cstddef>
#include <vector>

#include "warpsne/detail/backend.hpp"

namespace warpsne::detail {

/// What a step asks of the repulsion.
enum class Precision {
  clumped,   ///< as `moving`, while exaggeration keeps the points in tight clumps
  moving,    ///< a force error of a few percent, which does not change where the map goes
  settling,  ///< about one percent, for the last steps and for measuring
};

/// A map, and what its repulsion costs the back end that holds it.
struct MapShape {
  MapShape(const Backend& backend, std::size_t charge_count, int map_dims, double dof)
      : charges(charge_count),
        dims(map_dims),
        degrees_of_freedom(dof),
        costs(backend.repulsion_costs(map_dims)) {}

  std::size_t charges;
  int dims;
  double degrees_of_freedom;
  RepulsionCosts costs;
};

/// Clusters that are tighter than a mesh cell need more than the usual precision. Each level of
/// refinement cuts the error several times.
inline constexpr int finest_refinement = 6;

/// The force error above which a step calls for refinement.
double tolerated_error(Precision precision);

/// Below this, single precision would lose the map. No plan reaches down to it.
inline constexpr float smallest_extent = 0x1p-24F;

/// The cheapest of exact sums, a mesh, and a coarser mesh with near pairs, at the precision
/// asked. It depends on its arguments alone, and is the same for every extent in its range.
RepulsionPlan plan_repulsion(const MapShape& shape, float extent, Precision precision,
                             int refinement = 0);

/// The sizes of mesh that a usual run goes through, in order. It is a guess, for planning ahead.
std::vector<int> likely_meshes(const MapShape& shape);

/// Throws InputError if so many points crowd into a corner of so wide a map that the near pairs
/// of each step would take minutes.
void check_crowding(const MapShape& shape, float extent, MatrixView positions);

}  // namespace warpsne::detail
