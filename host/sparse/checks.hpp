#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "warpsne/detail/parallel.hpp"
#include "warpsne/matrix.hpp"

namespace warpsne::detail {

/// Calls body(row, thread) in parallel. Of several InputErrors, the first row's is thrown.
void check_rows(const Workers& workers, std::size_t rows,
                const std::function<void(std::size_t, int)>& body);

/// Throws InputError, naming the place in `what`, unless the rows are well formed and finite.
void check_sparse(const SparseMatrix& matrix, std::string_view what, const Workers& workers);

}  // namespace warpsne::detail
