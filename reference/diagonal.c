#include "reference/diagonal.h"

int64_t ops_reference_diagonal_place(int64_t row, int64_t column, int64_t offset) {
    if (column - row != offset) return -1;
    return row < column ? row : column;
}
