// What a whole job launches, waits for, allocates and copies.

#include <dlfcn.h>

#include "tests/emulator/checks/jobs.hpp"
#include "warpsne/embed.hpp"

namespace warpsne::test {
namespace {

emulator::Counters& counters_of_module() {
  void* module = dlopen(emulated_module().c_str(), RTLD_NOW | RTLD_LOCAL);
  return *reinterpret_cast<decltype(&warpsne_emulated_counters)>(
      dlsym(module, "warpsne_emulated_counters"))();
}

TEST(EmulatedBackend, AWholeJobKeepsToItsCounts) {
  constexpr std::size_t rows = 1500, cols = 20;
  constexpr int steps = 90;
  const ScopedModule module(emulated_module());
  const Matrix data = blobs(rows, cols);
  Options options{.resources = {Device::cuda}, .perplexities = {5}};
  options.search.method = SearchMethod::lists;
  options.descent.schedule.steps = steps;
  emulator::Counters& counted = counters_of_module();

  counted = {};
  Job job = prepare(data, options);
  EXPECT_LE(counted.calls, 200);
  EXPECT_LE(counted.synchronisations, 120);
  // The data goes up once. Of the graph, at 8 * k bytes a row, only a fixed sample comes down:
  // exact answers for 768 rows, and what was found for 416.
  constexpr std::size_t k = 15, sample = 8 * (768 * (k + 1) + 416 * k);
  EXPECT_LE(counted.bytes_up, (4 * cols + 64) * rows);
  EXPECT_LE(counted.bytes_down, sample + 7 * k * rows);

  // Batches follow the clock, so at worst each step is launched and waited for alone.
  const emulator::Counters before = counted;
  finish(std::move(job));
  EXPECT_LE(counted.operations - before.operations, 28 * steps);
  EXPECT_LE(counted.synchronisations - before.synchronisations, steps + 50);
  EXPECT_LE(counted.bytes_up - before.bytes_up, 10'000);
  EXPECT_LE(counted.bytes_down - before.bytes_down, 20 * rows + 1000 * steps + 10'000);
  EXPECT_LE(counted.allocations, 64);
  EXPECT_LE(counted.fft_plans, 4);

  counted = {};
  embed(data, options);
  EXPECT_EQ(counted.allocations, counted.captures) << "a second job makes only its graphs anew";
  EXPECT_EQ(counted.frees, 0);
}

TEST(EmulatedBackend, ABrokenShortlistCannotPass) {
  const ScopedModule module(emulated_module());
  const Matrix data = blobs(600, 96, 0, 20, 0.7);
  const NeighbourLists truth = Engine({Device::cpu}).neighbours(data, 5).lists();
  const ScopedVariable spoilt("WARPSNE_EMULATOR_SPOIL_BYTES", "1");
  const ScopedVariable no_cache("WARPSNE_CUDA_CACHE", "0");
  const NeighbourGraph graph =
      Engine({Device::cuda}).neighbours(data, 5, {.method = SearchMethod::lists});
  EXPECT_EQ(graph.report().probes, graph.report().lists);
  EXPECT_TRUE(std::ranges::equal(graph.lists().indices, truth.indices));
}

}  // namespace
}  // namespace warpsne::test
