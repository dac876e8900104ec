#pragma once

#include <memory>

#include "warpsne/detail/backend.hpp"
#include "warpsne/detail/parallel.hpp"

namespace warpsne::cpu {

/// The SIMD back end, on the best instruction set that this processor has.
std::unique_ptr<detail::Backend> open_backend(detail::Workers workers);

}  // namespace warpsne::cpu
