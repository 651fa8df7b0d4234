/* The diagonal functions, which only move elements. A line is a row of a matrix. */
#include <string.h>

#include "reference/reference.h"

enum { extracts, builds, by_rank };

/* How far along the diagonal at `offset` an element of a matrix lies, or -1 if it is off it. */
static int64_t place_of(int64_t row, int64_t column, int64_t offset) {
    return column - row != offset ? -1 : offset >= 0 ? row : column;
}

static const void* line_of(ops_verifier* v, const char* name) {
    return ops_has_integers(v) ? (const void*)ops_integers(v, name)
                               : (const void*)ops_values(v, name);
}

/* Each element on a diagonal must have the bits of its copy, and in a built matrix the others 0. */
static void compare(ops_verifier* v, const char* x, const char* y, int mode, bool is_gradient) {
    const bool x_holds_matrices = mode == by_rank ? ops_layout(v, x)->rank == 2 : mode == extracts;
    const char* name = x_holds_matrices ? x : y;
    const char* diagonals = x_holds_matrices ? y : x;
    const ops_tensor* matrices = ops_layout(v, name);
    const int rank = matrices->rank;
    const int dim1 = (int)(ops_integer_option(v, "dim1", x_holds_matrices ? 0 : -2) + rank) % rank;
    const int dim2 = (int)(ops_integer_option(v, "dim2", x_holds_matrices ? 1 : -1) + rank) % rank;
    const int64_t offset = ops_integer_option(v, "offset", 0);
    ops_set_steps(v, name, 1U << dim2);
    ops_set_steps(v, diagonals, ~0U);

    const int64_t rows = matrices->lengths[dim1];
    int64_t inner = 1; /* lines from one row of a matrix to the next */
    for (int dim = dim1 + 1; dim < rank; ++dim) inner *= dim == dim2 ? 1 : matrices->lengths[dim];
    while (ops_next_line(v)) {
        const int64_t line = ops_line_number(v);
        const int64_t matrix = line / inner / rows * inner + line % inner;
        const int64_t length = ops_steps(v, diagonals) / (ops_line_count(v) / rows);
        const int64_t* row = line_of(v, name);
        const int64_t* copies = line_of(v, diagonals);
        bool is_right = true;
        for (int64_t column = 0; column < matrices->lengths[dim2]; ++column) {
            static const int64_t zero = 0;
            const int64_t place = place_of(line / inner % rows, column, offset);
            if (place < 0 && x_holds_matrices != is_gradient) continue;
            is_right &= memcmp(row + column, place < 0 ? &zero : copies + matrix * length + place,
                               sizeof zero) == 0;
        }
        ops_require(v, is_right);
    }
}

static void forward(ops_verifier* v, int mode) { compare(v, "x", "y", mode, false); }
static void backward(ops_verifier* v, int mode) { compare(v, "dx", "dy", mode, true); }

#define AROUND_THE_EDGES(shape)                                                                    \
    shape " --offset -5", shape " --offset -3", shape " --offset -2", shape " --offset -1", shape, \
        shape " --offset 1", shape " --offset 2", shape " --offset 4", shape " --offset 5"
#define SMALL_MATRICES                                                \
    AROUND_THE_EDGES("--shape 3x5"), AROUND_THE_EDGES("--shape 4x1"), \
        AROUND_THE_EDGES("--shape 0x2"), AROUND_THE_EDGES("--shape 2x0")

static const ops_samples of_diag = {
    OPS_PROBLEMS(SMALL_MATRICES, "--shape 150x131 --offset -2",
                 "--shape 150x131 --offset 1 --misalign 1", "--shape 134 --offset -2",
                 "--shape 134 --offset 1 --misalign 1", "--shape 7"),
    OPS_PROBLEMS("--shape NxL --offset 1", "--shape LxN --offset -1"),
    OPS_PROBLEMS("--shape 40S --offset 1", "--shape 40Sx43S --offset -1"), NULL};

static const ops_samples of_diagonal = {
    OPS_PROBLEMS(SMALL_MATRICES, "--shape 150x131 --offset -2",
                 "--shape 150x131 --offset 1 --misalign 1"),
    OPS_PROBLEMS("--shape NxL --offset 1", "--shape Lx2x2 --dim1 1 --dim2 2"),
    OPS_PROBLEMS("--shape 40Sx12x20 --offset 2 --dim1 1 --dim2 2"), NULL};

static const ops_samples of_diag_embed = {
    OPS_PROBLEMS(SMALL_MATRICES, "--shape 2x67 --offset -2", "--shape 2x67 --offset 1 --misalign 1",
                 "--shape 301x3", "--shape 301x1", "--shape 50x3 --offset 2",
                 "--shape 50x3 --offset -1 --dim1 2 --dim2 1"),
    OPS_PROBLEMS("--shape Lx2", "--shape Lx1 --offset -1 --dim1 0 --dim2 1"),
    OPS_PROBLEMS("--shape 40Sx11 --offset -1"), NULL};

static const ops_samples of_diagflat = {OPS_PROBLEMS(SMALL_MATRICES, "--shape 2x67 --offset -2",
                                                     "--shape 2x67 --offset 1 --misalign 1"),
                                        OPS_PROBLEMS("--shape 1 --offset M", "--shape M"),
                                        OPS_PROBLEMS("--shape 4x10S"), NULL};

/* These are what PyTorch gives. */
static const ops_edge_case diags[] = {
    {"f32", "--shape 2 --offset 1", "x = 1 2", "y = 0 1 0 0 0 2 0 0 0"},
    {"f32", "--shape 2 --offset -1", "x = 1 2", "y = 0 0 0 1 0 0 0 2 0"},
    {"f32", "--shape 0 --offset 2", "", "y = 4*0"},
    {"f32", "--shape 2x3 --offset 1", "x = 1..6", "y = 2 6"},
    {"f32", "--shape 2x2 --offset 3", "", "y ="},
    {"f32", "--shape 2x2 --offset -9223372036854775808", "", "y ="},
    {0}};

static const ops_edge_case of_diags[] = {
    {"f32", "--shape 2x3 --offset 1", "dy = 1 2", "dx = 0 1 0 0 0 2"},
    {"f32", "--shape 2x2 --offset 9223372036854775807", "", "dx = 4*0"},
    {"f32", "--shape 2", "dy = 1..4", "dx = 1 4"},
    {0}};

static const ops_edge_case diagonals[] = {
    {"f32", "--shape 2x2x2", "x = 1..8", "y = 1 7 2 8"},
    {"f32", "--shape 2x2x2 --offset 1 --dim1 -1 --dim2 1", "x = 1..8", "y = 3 7"},
    {0}};

static const ops_edge_case embeddings[] = {
    {"f32", "--shape 2x2", "x = 1..4", "y = 1 0 0 2 3 0 0 4"},
    {"f32", "--shape 2x2 --dim1 0 --dim2 1", "x = 1..4", "y = 1 3 0 0 0 0 2 4"},
    {"f32", "--shape 1 --offset 1 --dim1 1 --dim2 0", "x = 1", "y = 0 0 1 0"},
    {0}};

static const ops_edge_case flats[] = {
    {"f32", "", "x = 1", "y = 1"}, {"f32", "--shape 2x1", "x = 1 2", "y = 1 0 0 2"}, {0}};
static const ops_edge_case of_flats[] = {{"f32", "--shape 2x1", "dy = 1..4", "dx = 1 4"}, {0}};

#define DIAGONAL(name, oracle, mode, ...) \
    const ops_reference ops_reference_of_##name = {oracle, mode, OPS_EXACT, .samples = __VA_ARGS__}
#define ONLY_EXTRACTS .idle_instances = OPS_PROBLEMS("two_passes", "dense_matrices")

DIAGONAL(diag, forward, by_rank, &of_diag, diags);
DIAGONAL(diag_backward, backward, by_rank, &of_diag, of_diags);
DIAGONAL(diagonal, forward, extracts, &of_diagonal, diagonals, ONLY_EXTRACTS);
DIAGONAL(diagonal_backward, backward, extracts, &of_diagonal);
DIAGONAL(diag_embed, forward, builds, &of_diag_embed, embeddings);
DIAGONAL(diag_embed_backward, backward, builds, &of_diag_embed, ONLY_EXTRACTS);
DIAGONAL(diagflat, forward, builds, &of_diagflat, flats);
DIAGONAL(diagflat_backward, backward, builds, &of_diagflat, of_flats, ONLY_EXTRACTS);
