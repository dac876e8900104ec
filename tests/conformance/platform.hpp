#pragma once

// One suite for every back end. A test's name ends in its platform: /cpu_<instruction set>,
// /emulated or /card.

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "tests/reference/table.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/generators.hpp"
#include "warpsne/detail/backend.hpp"
#include "warpsne/options.hpp"

namespace warpsne::test {

struct Platform {
  enum class Kind { cpu, emulated, card };
  Kind kind = Kind::cpu;
  std::int64_t simd_target = 0;
};

class Conformance : public ::testing::TestWithParam<Platform> {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Another back end on this platform. Only the CPU heeds `threads`.
  static std::unique_ptr<detail::Backend> open(int threads = 2, detail::Heartbeat heartbeat = {});
  /// What selects this platform through the public API.
  static Resources resources();
  /// The emulator is slow, so it gets the smaller of two sizes.
  static std::size_t sized(std::size_t emulated, std::size_t otherwise);

  detail::Backend& backend() { return *backend_; }

 private:
  std::optional<ScopedModule> module_;
  std::optional<ScopedVariable> no_cache_;
  std::unique_ptr<detail::Backend> backend_;
};

Matrix download(detail::Backend& backend, const detail::Points& points);
/// Rows sorted by index, without padding, which must have the value `padding`.
reference::Rows download(detail::Backend& backend, const detail::Graph& graph,
                         float padding = INFINITY);
/// Rows sorted by index.
reference::Rows download(detail::Backend& backend, const detail::Edges& edges);

/// Pads short rows, at a place that changes from row to row.
std::shared_ptr<detail::Graph> upload_graph(detail::Backend& backend, const reference::Rows& rows,
                                            float padding = INFINITY);
std::shared_ptr<detail::Edges> upload_edges(detail::Backend& backend, const reference::Rows& rows);

/// The same entries, in any order, once both are rounded to single precision.
::testing::AssertionResult same_entries(reference::Rows a, reference::Rows b);

}  // namespace warpsne::test
