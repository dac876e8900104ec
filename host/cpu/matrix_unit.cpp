#include "host/cpu/matrix_unit.hpp"

#include <algorithm>

#include "host/cpu/instruction_set.hpp"
#include "warpsne/detail/platform.hpp"

// Intrinsics would need a further target, and GCC's do not tell it which memory they touch.
#ifdef __x86_64__
#define WARPSNE_AMX(...) asm volatile(__VA_ARGS__)
#else
#define WARPSNE_AMX(...)
#endif

namespace warpsne::cpu {
namespace {

constexpr std::size_t register_rows = 16, row_bytes = 64;

/// The unit's eight registers, each at its full size.
[[maybe_unused]] constexpr struct alignas(64) Configuration {
  std::uint8_t palette = 1, unused[15] = {};
  std::uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
} configuration;

template <int To>
void load([[maybe_unused]] const void* rows, [[maybe_unused]] std::size_t stride) {
  WARPSNE_AMX("tileloadd (%0,%1), %%tmm%c2" ::"r"(rows), "r"(stride), "i"(To) : "memory");
}

template <int From>
void store([[maybe_unused]] void* rows) {
  WARPSNE_AMX("tilestored %%tmm%c2, (%0,%1)" ::"r"(rows), "r"(row_bytes), "i"(From) : "memory");
}

template <int Sums, int Queries, int Points>
void add_products() {
  WARPSNE_AMX("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(Sums), "i"(Queries), "i"(Points));
}

}  // namespace

CodedTile MatrixUnit::layout_for(std::size_t cols) {
  // With fewer columns, most of the time goes to the hits and not to the products.
  constexpr std::size_t fewest_cols = 96;
  return {cols, cols >= fewest_cols && allows_matrix_unit() && platform::enable_amx()};
}

MatrixUnit::MatrixUnit() { WARPSNE_AMX("ldtilecfg %0" ::"m"(configuration)); }

MatrixUnit::~MatrixUnit() { WARPSNE_AMX("tilerelease"); }

/// Registers 0 to 3 hold the sums of two halves of the queries (4, 5) with two tiles (6, 7).
void MatrixUnit::multiply(const std::uint8_t* bytes, std::size_t stride, const std::int32_t* tiles,
                          std::size_t count, const CodedTile& layout) {
  for (std::size_t tile = 0; tile < count; tile += 2) {
    const std::int32_t* left = tiles + tile * layout.words;
    const std::int32_t* right = tiles + std::min(tile + 1, count - 1) * layout.words;
    load<0>(left + CodedTile::bias * widest, 0);
    load<1>(left + CodedTile::bias * widest, 0);
    load<2>(right + CodedTile::bias * widest, 0);
    load<3>(right + CodedTile::bias * widest, 0);
    for (std::size_t quad = 0; quad < layout.quads; quad += register_rows) {
      load<4>(bytes + 4 * quad, stride);
      load<6>(left + (CodedTile::values + quad) * widest, row_bytes);
      add_products<0, 4, 6>();
      load<5>(bytes + register_rows * stride + 4 * quad, stride);
      add_products<1, 5, 6>();
      load<7>(right + (CodedTile::values + quad) * widest, row_bytes);
      add_products<2, 4, 7>();
      add_products<3, 5, 7>();
    }
    store<0>(products_[tile].data());
    store<1>(products_[tile].data() + register_rows * widest);
    store<2>(products_[tile + 1].data());
    store<3>(products_[tile + 1].data() + register_rows * widest);
  }
}

}  // namespace warpsne::cpu
