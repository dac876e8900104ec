// What only the emulator can show of the CUDA back end. Its results are checked in
// tests/conformance.

#include <sys/wait.h>
#include <unistd.h>

#include "tests/emulator/checks/tour.hpp"

namespace warpsne::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(EmulatedBackend, SaysThatItIsNoGpu) {
  EXPECT_THAT(open_emulated()->info().name, AllOf(HasSubstr("emulator"), HasSubstr("not a GPU")));
}

TEST(EmulatedBackend, BytesDoNotDependOnTheOrderOfBlocksAndThreads) {
  const auto backend = open_emulated();
  const Tour first(*backend, 600);
  for (const std::uint64_t order : {1'000'000, 2'000'000}) {
    machine().settings.order = order;
    EXPECT_TRUE(same_bytes(Tour(*backend, 600).results, first.results));
  }
}

TEST(EmulatedBackend, BytesDoNotDependOnTheSizeOfTheCard) {
  const auto small = open_emulated();
  setenv("WARPSNE_EMULATOR_MULTIPROCESSORS", "132", 1);
  const auto large = open_emulated();
  unsetenv("WARPSNE_EMULATOR_MULTIPROCESSORS");
  EXPECT_TRUE(same_bytes(Tour(*large, 600).results, Tour(*small, 600).results));
  // The large card cuts these references into parts, and the small one does not.
  const Matrix data = lattice(2000, 3, 4);
  const auto neighbours = [&](Backend& backend) {
    const auto points = backend.upload(data);
    const auto graph = backend.search(*points, *backend.make_lists(*points, {}),
                                      {.queries = {first_rows(130)}, .k = 7, .shuffle_ties = true});
    std::vector<Index> indices(graph->rows * graph->k);
    backend.download(*graph, {}, indices, {});
    return indices;
  };
  EXPECT_EQ(neighbours(*large), neighbours(*small));
}

TEST(EmulatedBackend, SurvivesAFailureAtEachAllocation) {
  constexpr std::size_t rows = 28;
  const std::size_t used = machine().memory.used();
  auto backend = open_emulated();
  machine().counters = {};
  const Tour undisturbed(*backend, rows);
  const std::size_t allocations = machine().counters.allocations;
  for (std::size_t failing = 1; failing <= allocations; ++failing) {
    backend = open_emulated();
    machine().settings.fail_allocation = failing;
    const Tour tour(*backend, rows);
    ASSERT_EQ(tour.refusals.size(), 1) << "allocation " << failing;
    EXPECT_THAT(tour.refusals[0], AllOf(HasSubstr("needs"), HasSubstr("MiB are available")));
    ASSERT_TRUE(same_bytes(tour.results, undisturbed.results)) << "allocation " << failing;
  }
  backend.reset();
  EXPECT_EQ(machine().memory.used(), used);
}

TEST(EmulatedBackend, SearchesInTheMemoryThatIsLeft) {
  const auto backend = open_emulated();
  const Matrix data = lattice(700, 6, 3);
  const auto points = backend->upload(data);
  const auto lists = backend->make_lists(*points, {});
  const auto neighbours = [&] {
    const auto wide = backend->search(*points, *lists, {.k = 20, .shuffle_ties = true});
    std::vector<Index> indices(data.rows() * 5);
    backend->download(*backend->narrow(*wide, 5), {}, indices, {});
    return indices;
  };
  const auto at_ease = neighbours();
  machine().settings.memory = machine().memory.used() + 200'000;
  EXPECT_EQ(neighbours(), at_ease);
  machine().settings.memory = machine().memory.used() + 1000;
  EXPECT_THAT(refusal<ResourceError>(neighbours),
              AllOf(HasSubstr("needs 56000 bytes"), HasSubstr("1000 bytes of")));
}

TEST(EmulatedBackend, SearchesPairsInBatchesThatKeepToTheirCounts) {
  constexpr std::size_t rows = 1200, list_size = 150;
  const auto backend = open_emulated();
  const Matrix data = noise(rows, 32);
  const std::vector<float> centre(data.cols());
  std::vector<Index> offsets;
  for (Index slot = 0; slot <= rows; slot += list_size) offsets.push_back(slot);
  const auto points = backend->upload(data);
  const auto lists = backend->make_lists(*points, {{}, offsets});
  const auto probes = backend->search(
      *points, *backend->make_lists(*points, {first_rows(rows / list_size)}), {.k = 2});
  std::vector<Index> at_ease(rows * 5), cramped(rows * 5);
  const auto count_search = [&](std::vector<Index>& indices) {
    machine().counters = {};
    const auto found = backend->search_pairs(*points, *lists, {probes, centre, 5, 0, rows});
    const emulator::Counters counted = machine().counters;
    backend->download(*found.graph, {}, indices, {});
    return counted;
  };
  const emulator::Counters one_batch = count_search(at_ease);
  machine().settings.memory = machine().memory.used() + 8'000'000;
  const emulator::Counters two_batches = count_search(cramped);
  EXPECT_EQ(cramped, at_ease);
  EXPECT_EQ(two_batches.calls - one_batch.calls, 10);
  EXPECT_EQ(two_batches.bytes_down - one_batch.bytes_down, 8);
  EXPECT_LE(one_batch.bytes_up + one_batch.bytes_down, 1000);
}

TEST(EmulatedBackend, CublasAndTheNarrowKernelAgreeOverSeveralBlocks) {
  const auto backend = open_emulated();
  // Small whole numbers, so that every sum is exact.
  const Matrix a = lattice(2100, 70, 4, 1), centre(1, 70);
  for (const std::size_t cols : {3, 61}) {
    const Matrix b = lattice(a.rows(), cols, 4, 2);
    std::vector<double> truth(a.cols() * cols);
    for (std::size_t i = 0; i < truth.size(); ++i) {
      for (std::size_t row = 0; row < a.rows(); ++row)
        truth[i] += a(row, i / cols) * b(row, i % cols);
    }
    EXPECT_EQ(backend->cross(*backend->upload(a), centre.values(), backend->upload(b).get()),
              truth);
  }
}

TEST(EmulatedBackend, TakesDataThatIsAlreadyOnTheCard) {
  const auto backend = open_emulated();
  const Matrix data = noise(20, 3);
  const void* on_card = warpsne_emulated_upload(data.data(), data.values().size_bytes());
  Matrix copy(20, 3);
  backend->download(*backend->upload({static_cast<const float*>(on_card), 20, 3}), copy.values());
  EXPECT_TRUE(same_bytes(copy, data));
}

TEST(EmulatedBackend, RefusesToOpenWithTheReason) {
  const auto refusal_with = [](const char* name, const char* value) {
    setenv(name, value, 1);
    std::string message = refusal<DeviceError>(open_emulated);
    unsetenv(name);
    return message;
  };
  EXPECT_THAT(refusal_with("CUDA_VISIBLE_DEVICES", ""), HasSubstr("CUDA_VISIBLE_DEVICES"));
  EXPECT_THAT(refusal_with("WARPSNE_EMULATOR_MEMORY", "0"), HasSubstr("out of GPU memory"));
}

TEST(EmulatedBackend, AChildOfForkGetsAClearError) {
  auto backend = open_emulated();
  auto stepper = ring(*backend, 20);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_THAT(refusal<DeviceError>(open_emulated), HasSubstr("spawn"));
    EXPECT_THAT(refusal<DeviceError>([&] { positions_of(*stepper, 20); }), HasSubstr("spawn"));
    stepper.reset();
    backend.reset();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(stepper->advance(exact_plan, gentle_steps(1)).steps, 1);
}

}  // namespace
}  // namespace warpsne::test
