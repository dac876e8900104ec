#pragma once

#include <string>

namespace warpsne::cpu {

/// Applies WARPSNE_SIMD, once, and names the instruction set that the kernels then use.
std::string choose_instruction_set();

}  // namespace warpsne::cpu
