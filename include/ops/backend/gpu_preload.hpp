// Loads a kernel's arguments in one batch.
//
// On AMD a wave reads each argument from memory where the code first uses it, and waits for it. So
// a kernel may name the members that its usual path reads:
//
//     OPS_DEVICE auto preload(auto load) const { return load(plan, size, data); }
//
// The entry loads them together, and the compiler keeps them for the later reads. Each holds scalar
// registers until its last use, so those of rare paths are left out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ops/backend/platform.hpp"

#if defined(__HIP_DEVICE_COMPILE__)

namespace ops::detail {

template <std::size_t N>
struct ArgumentWords {
    std::uint32_t words[N];
};

/// Reads members as words. It has no loop, since the compiler looks for repeated loads before it
/// unrolls any.
struct ArgumentLoader {
    /// Takes scalars, arrays, and objects with a `preload` of their own. It skips other objects.
    template <class... Members>
    OPS_DEVICE auto operator()(const Members&... members) const {
        return join(read(members)...);
    }

  private:
    template <class T>
    OPS_DEVICE auto read(const T& member) const {
        if constexpr (std::is_array_v<T>) {
            return read_items(member, std::make_index_sequence<std::extent_v<T>>());
        } else if constexpr (std::is_scalar_v<T>) {
            const T value = member;  // by its own type, as the later reads have it
            ArgumentWords<(sizeof(T) + 3) / 4> bits{};
            __builtin_memcpy(&bits, &value, sizeof(T));
            return bits;
        } else if constexpr (requires { member.preload(*this); }) {
            return member.preload(*this);
        } else {
            return nullptr;
        }
    }

    template <class T, std::size_t... I>
    OPS_DEVICE auto read_items(const T& items, std::index_sequence<I...> /*all*/) const {
        return (*this)(items[I]...);
    }

    template <class... Parts>
    OPS_DEVICE static auto join(Parts... parts) {
        constexpr std::size_t total =
            ((std::is_null_pointer_v<Parts> ? 0 : sizeof(Parts) / 4) + ...);
        if constexpr (total == 0) {
            return nullptr;
        } else {
            ArgumentWords<total> all;
            std::uint32_t* end = all.words;
            const auto append = [&]<class P>(P part) {
                if constexpr (!std::is_null_pointer_v<P>) {
                    __builtin_memcpy(end, &part, sizeof part);
                    end += sizeof part / 4;
                }
            };
            (append(parts), ...);
            return all;
        }
    }
};

/// `word`, which now seems to depend on all of `loaded`. A volatile statement would count as a
/// store, after which no load of device memory is scalar.
template <std::size_t First = 0, std::size_t N>
OPS_DEVICE std::uint32_t depend_on(const ArgumentWords<N>& loaded, std::uint32_t word) {
    const auto at = [&](std::size_t i) { return loaded.words[First + i < N ? First + i : First]; };
    asm(""
        : "+s"(word)
        : "s"(at(0)), "s"(at(1)), "s"(at(2)), "s"(at(3)), "s"(at(4)), "s"(at(5)), "s"(at(6)),
          "s"(at(7)));
    if constexpr (First + 8 < N) word = depend_on<First + 8>(loaded, word);
    return word;
}

/// Without optimisation nothing would be kept, and the words would not be in scalar registers.
template <class Kernel>
inline constexpr bool can_preload =
#if defined(__OPTIMIZE__)
    requires(Kernel kernel) { kernel.preload(ArgumentLoader{}); };
#else
    false;
#endif

/// Hides where an object is until clang has inlined `get`.
template <class T>
struct Indirect {
    const T& object;

    OPS_DEVICE const T& get() const { return object; }
};

/// The kernel, read in place. Clang would copy an argument that is used often to scratch memory.
template <class Kernel>
OPS_DEVICE const Kernel& first_argument() {
    const Kernel& kernel = *(const Kernel*)__builtin_amdgcn_kernarg_segment_ptr();
    // A tile's reads come through a reference, and so must the preload, or the compiler misses that
    // they repeat it. An older clang would then use flat instructions for the tensors.
    if constexpr (can_preload<Kernel> && __clang_major__ >= 22)
        return Indirect<Kernel>{kernel}.get();
    return kernel;
}

}  // namespace ops::detail

#endif
