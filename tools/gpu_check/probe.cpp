// What the GPU check needs besides the command line, on a node that may have no NumPy:
//   warpsne_probe generate ROWS COLUMNS POINTS.npy
//   warpsne_probe time cpu|cuda POINTS.npy MAP.npy     prints the times and the report

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "warpsne/detail/math/random.hpp"
#include "warpsne/detail/parallel.hpp"
#include "warpsne/embed.hpp"
#include "warpsne/io/npy.hpp"
#include "warpsne/stopwatch.hpp"
#include "warpsne/system.hpp"

namespace warpsne {
namespace {

/// Thirty curved populations of unequal size, each of six hidden dimensions, with some noise.
Matrix generate_events(std::size_t rows, std::size_t cols) {
  constexpr std::size_t populations = 30, hidden = 6;
  std::vector<double> shapes(populations * cols * (hidden + 1));
  for (std::size_t i = 0; i < shapes.size(); ++i) shapes[i] = math::random_normal(0, i);

  Matrix events(rows, cols);
  const auto fill_row = [&](std::size_t row) {
    const double draw = math::random_uniform(1, row);
    const auto population = static_cast<std::size_t>(populations * draw * draw);
    std::array<double, hidden> latent{};
    for (std::size_t h = 0; h < hidden; ++h) latent[h] = math::random_normal(2, row * hidden + h);
    for (std::size_t col = 0; col < cols; ++col) {
      const double* shape = &shapes[(population * cols + col) * (hidden + 1)];
      double value = 1.5 * shape[hidden];
      for (std::size_t h = 0; h < hidden; ++h) value += 0.5 * shape[h] * latent[h];
      const double noise = math::random_uniform(3, row * cols + col) - 0.5;
      events(row, col) = static_cast<float>(std::asinh(value) + 0.5 * noise);
    }
  };
  detail::Workers(available_threads()).blocks(rows, 4096, [&](auto begin, auto end, int) {
    for (std::size_t row = begin; row < end; ++row) fill_row(row);
  });
  return events;
}

/// A process's first job on a card also loads kernels and plans transforms, so a second follows.
void time_embedding(Device device, const std::string& points, const std::string& map) {
  const Matrix data = read_npy_matrix(points);
  const Options options{.resources = {.device = device}};
  Embedding embedding;
  const auto job = [&] { embedding = embed(data, options); };
  const double start = seconds_of([&] { const Engine engine(options.resources); });
  const double first = seconds_of(job);
  const std::string warm = device == Device::cuda ? fmt::to_string(seconds_of(job)) : "null";
  write_npy(map, embedding.map.view());
  fmt::print(R"({{"cold": {}, "started": {}, "warm": {}, "report": {}}})", start + first, first,
             warm, to_json(embedding.report));
}

}  // namespace
}  // namespace warpsne

int main(int argc, char** argv) try {
  using namespace warpsne;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 4 && words[0] == "generate") {
    write_npy(words[3], generate_events(std::stoul(words[1]), std::stoul(words[2])).view());
  } else if (words.size() == 4 && words[0] == "time") {
    time_embedding(words[1] == "cuda" ? Device::cuda : Device::cpu, words[2], words[3]);
  } else {
    throw InputError(
        "usage: warpsne_probe generate ROWS COLUMNS POINTS | time cpu|cuda POINTS MAP");
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "warpsne_probe: {}\n", error.what());
  return 1;
}
