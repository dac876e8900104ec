// library_bench CALL NAME=VALUE...: times one call of the C++ library for bench/everything.py, and
// prints its best time and its report as JSON. With no arguments it lists the calls.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "bench/library/request.hpp"
#include "warpsne/io/npy.hpp"
#include "warpsne/stopwatch.hpp"

namespace warpsne::bench {
namespace {

Calls all_calls() {
  Calls calls = engine_calls();
  calls.merge(map_calls());
  return calls;
}

void time_call(const std::string& name, const Request& request) {
  const Calls calls = all_calls();
  if (!calls.contains(name)) throw InputError("there is no call named " + name);

  const Stopwatch all;
  double best = std::numeric_limits<double>::infinity();
  Outcome outcome;
  int repeats = request.whole("repeats").value_or(1);
  do {
    std::filesystem::remove_all(request.path("out"));
    std::filesystem::create_directories(request.path("out"));
    const Action action = calls.at(name)(request);
    best = std::min(best, seconds_of([&] { outcome = action(); }));
  } while (--repeats > 0 && all.seconds() < request.number("patience", 0));

  if (outcome.map.rows() > 0) write_npy(request.path("kept_map"), outcome.map);
  fmt::print("{{\"seconds\": {}, \"report\": {}}}\n", best, to_json(outcome.report));
}

}  // namespace
}  // namespace warpsne::bench

int main(int argc, char** argv) {
  try {
    if (argc > 1) {
      warpsne::bench::time_call(argv[1], {argv + 2, argv + argc});
    } else {
      for (const auto& call : warpsne::bench::all_calls()) fmt::print("{}\n", call.first);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
