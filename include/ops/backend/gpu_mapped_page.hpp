// A page of host memory that kernels can write.
#pragma once

#include <cstddef>

#include <sys/mman.h>

#include "ops/backend/runtime.hpp"

namespace ops::detail {

/// The two addresses of the page. It is the process's own memory, registered with the platform,
/// so the host can still read it after a device reset and after the runtime has shut down.
struct MappedPage {
    static constexpr std::size_t bytes = 4096;

    void* on_host = nullptr;
    void* on_device = nullptr;
};

/// Makes a page of zeros. It may be called under capture. A forked child does not get the page.
inline RuntimeError map_page(MappedPage& page) {
    void* memory = ::mmap(nullptr, MappedPage::bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return {"out of host memory"};
    // Else copy-on-write could move the parent off the page that the device writes.
    ::madvise(memory, MappedPage::bytes, MADV_DONTFORK);
    if (auto error = register_host_memory(memory, MappedPage::bytes, &page.on_device)) {
        ::munmap(memory, MappedPage::bytes);
        return error;
    }
    page.on_host = memory;
    return {};
}

}  // namespace ops::detail
