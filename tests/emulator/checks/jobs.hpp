#pragma once

// Small jobs for the emulated back end.

#include <cmath>
#include <numeric>

#include "tests/emulator/machine/machine.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/generators.hpp"
#include "warpsne/detail/backend.hpp"

extern "C" const warpsne::detail::BackendModule* warpsne_backend_module();

namespace warpsne::test {

using detail::Backend;
using detail::RepulsionPlan;
using detail::Stepper;
using emulator::machine;

/// Without the cache, so that each array is poisoned and guarded on its own.
inline std::unique_ptr<Backend> open_emulated() {
  const ScopedVariable no_cache("WARPSNE_CUDA_CACHE", "0");
  return warpsne_backend_module()->open({});
}

inline std::unique_ptr<Backend> open_caching() {
  const ScopedVariable cache("WARPSNE_CUDA_CACHE", "1");
  return warpsne_backend_module()->open({});
}

inline RepulsionPlan plan_of(int nodes, float spacing, double cutoff = 0) {
  const float reach = nodes == 0 ? INFINITY : spacing * static_cast<float>(nodes - 4);
  return {math::split_kernel(1, cutoff), {nodes, spacing, 0x1p18F, 0}, 0, reach};
}

inline const RepulsionPlan exact_plan = plan_of(0, 0, INFINITY);

/// Steps of every kind, too small to leave a plan's range.
inline std::vector<detail::Step> gentle_steps(std::size_t count) {
  std::vector<detail::Step> steps(count, {{0.05F, 0.5F, 0.05F}, 2});
  for (std::size_t i = 0; i < count; ++i) steps[i].edges = static_cast<detail::EdgeUse>(i % 3);
  return steps;
}

inline std::vector<float> positions_of(Stepper& stepper, std::size_t rows) {
  std::vector<float> positions(2 * rows);
  stepper.save({positions});
  return positions;
}

/// Rows in a ring, each tied to the next.
inline std::unique_ptr<Stepper> ring(Backend& backend, std::size_t rows, float deviation = 1) {
  std::vector<std::uint64_t> offsets(rows + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::vector<Index> next = first_rows(rows);
  std::rotate(next.begin(), next.begin() + 1, next.end());
  auto stepper =
      backend.make_stepper(backend.upload(offsets, next, std::vector<float>(rows, 1)), {});
  const Matrix start = noise(rows, 2, 3, deviation);
  stepper->restore({start.values()});
  return stepper;
}

}  // namespace warpsne::test
