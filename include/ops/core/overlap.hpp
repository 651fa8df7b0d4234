// Whether strided tensors share memory. Interleaved slices of one buffer, such as the left and
// right halves of a matrix, do not, so comparing address ranges is not enough.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/core/tensor_view.hpp"

namespace ops::detail {

/// Asks whether Σ step_k · z_k can fall in a range, each z_k being an integer within its bounds.
/// The search takes the largest step first, which leaves few choices per term in slices of one
/// array. If a stranger layout exhausts the budget, the answer is yes.
class OffsetSearch {
  public:
    void add(std::int64_t step, std::int64_t first, std::int64_t last) {
        if (step == 0) return;
        base_ += std::min(step * first, step * last);
        step = std::abs(step);
        std::size_t at = 0;
        while (at < size_ && terms_[at].step > step) ++at;
        if (at == size_ || terms_[at].step != step) {
            for (std::size_t k = size_++; k > at; --k) terms_[k] = terms_[k - 1];
            terms_[at] = {step, 0};
        }
        terms_[at].count += last - first;
    }

    bool reaches(std::int64_t low, std::int64_t high) {
        while (merge_once()) continue;
        return search(0, low - base_, high - base_);
    }

  private:
    struct Term {
        std::int64_t step, count;  // contributes 0, step, ..., count · step
    };

    /// Folds a term into a smaller one that fills all the gaps between its multiples.
    bool merge_once() {
        for (std::size_t small = 1; small < size_; ++small) {
            for (std::size_t large = 0; large < small; ++large) {
                const std::int64_t ratio = terms_[large].step / terms_[small].step;
                if (terms_[large].step % terms_[small].step != 0 ||
                    terms_[small].count + 1 < ratio) {
                    continue;
                }
                terms_[small].count += terms_[large].count * ratio;
                for (--size_; large < size_; ++large) terms_[large] = terms_[large + 1];
                return true;
            }
        }
        return false;
    }

    bool search(std::size_t at, std::int64_t low, std::int64_t high) {
        if (high < 0) return false;
        if (low <= 0) return true;
        if (at == size_) return false;
        const auto [step, count] = terms_[at];
        std::int64_t rest = 0;
        std::int64_t divisor = step;
        for (std::size_t k = at + 1; k < size_; ++k) {
            rest += terms_[k].step * terms_[k].count;
            divisor = std::gcd(divisor, terms_[k].step);
        }
        if (high / divisor * divisor < low) return false;
        const std::int64_t last = std::min(count, high / step);
        for (std::int64_t z = last; z >= 0 && z * step + rest >= low; --z) {
            if (--budget_ < 0 || search(at + 1, low - z * step, high - z * step)) return true;
        }
        return false;
    }

    std::array<Term, std::size_t{2} * OPS_MAX_RANK> terms_{};
    std::size_t size_ = 0;
    std::int64_t base_ = 0;
    int budget_ = 1 << 20;
};

/// Whether two elements of a checked, non-empty tensor have one address.
inline bool overlaps_itself(const InputTensor& tensor) {
    // Two indices that collide differ first in some dim; order them so that it rises there.
    for (int lead = 0; lead < tensor.lengths.size(); ++lead) {
        if (tensor.lengths[lead] == 1) continue;
        OffsetSearch search;
        for (int dim = lead; dim < tensor.lengths.size(); ++dim) {
            const std::int64_t last = tensor.lengths[dim] - 1;
            if (last > 0) search.add(tensor.strides[dim], dim == lead ? 1 : -last, last);
        }
        if (search.reaches(0, 0)) return true;
    }
    return false;
}

/// Whether two checked, non-empty tensors share a byte.
inline bool overlap(const InputTensor& a, const InputTensor& b) {
    OffsetSearch search;
    const auto add_dims = [&](const InputTensor& tensor, std::int64_t scale) {
        for (int dim = 0; dim < tensor.lengths.size(); ++dim) {
            const std::int64_t last = tensor.lengths[dim] - 1;
            if (last > 0) search.add(scale * tensor.strides[dim], 0, last);
        }
    };
    add_dims(a, dtype_size(a.dtype));
    add_dims(b, -dtype_size(b.dtype));
    const auto gap = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(b.data) -
                                               reinterpret_cast<std::uintptr_t>(a.data));
    return search.reaches(gap - dtype_size(a.dtype) + 1, gap + dtype_size(b.dtype) - 1);
}

/// Whether two tensors of one shape and dtype put every element at the same address.
inline bool coincide(const InputTensor& a, const InputTensor& b) {
    for (int dim = 0; dim < a.lengths.size(); ++dim) {
        if (a.lengths[dim] > 1 && a.strides[dim] != b.strides[dim]) return false;
    }
    return a.data == b.data && a.dtype == b.dtype;
}

}  // namespace ops::detail
