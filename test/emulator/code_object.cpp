#include "test/emulator/code_object.hpp"

#include <elf.h>

#include <algorithm>
#include <string_view>

#include <nlohmann/json.hpp>

#include "test/emulator/fault.hpp"

namespace ops::emulator {
namespace {

using Bytes = std::span<const std::byte>;

template <class T>
std::vector<T> table(Bytes elf, std::size_t offset, std::size_t count) {
    std::vector<T> entries(count);
    std::memcpy(entries.data(), elf.data() + offset, count * sizeof(T));
    return entries;
}

const char* text_at(Bytes bytes, std::size_t offset) {
    return reinterpret_cast<const char*>(bytes.data() + offset);
}

std::span<std::byte> load_segments(Bytes elf, const Elf64_Ehdr& header, Memory& memory) {
    auto segments = table<Elf64_Phdr>(elf, header.e_phoff, header.e_phnum);
    std::erase_if(segments, [](const Elf64_Phdr& each) { return each.p_type != PT_LOAD; });
    const std::size_t bytes = segments.back().p_vaddr + segments.back().p_memsz;
    std::byte* image = memory.allocate(bytes);
    if (image == nullptr) fail("there is no memory for a code object");
    for (const Elf64_Phdr& segment : segments) {
        std::memset(image + segment.p_vaddr, 0, segment.p_memsz);
        std::memcpy(image + segment.p_vaddr, elf.data() + segment.p_offset, segment.p_filesz);
    }
    return {image, bytes};
}

nlohmann::json metadata_in(Bytes note) {
    const auto header = load<Elf64_Nhdr>(note, 0);
    const char* packed = text_at(note, sizeof header + (header.n_namesz + 3) / 4 * 4);
    return nlohmann::json::from_msgpack(packed, packed + header.n_descsz);
}

}  // namespace

std::map<std::string, Bytes> unbundle(const void* bundle) {
    struct Entry {
        std::uint64_t offset, bytes, name_bytes;
    };
    constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
    const Bytes all{static_cast<const std::byte*>(bundle), INT32_MAX};
    if (std::string_view(text_at(all, 0), magic.size()) != magic) {
        fail("the kernels are in no plain offload bundle: is it compressed?");
    }
    std::map<std::string, Bytes> files;
    std::size_t at = magic.size() + sizeof(std::uint64_t);
    for (auto left = load<std::uint64_t>(all, magic.size()); left > 0; --left) {
        const auto entry = load<Entry>(all, at);
        const std::string name(text_at(all, at + sizeof entry), entry.name_bytes);
        at += sizeof entry + entry.name_bytes;
        if (const std::size_t target = name.find("gfx"); target != std::string::npos) {
            files[name.substr(target, name.find(':') - target)] =
                all.subspan(entry.offset, entry.bytes);
        }
    }
    return files;
}

std::map<std::string, Kernel> load_code_object(Bytes elf, Memory& memory) {
    const auto header = load<Elf64_Ehdr>(elf, 0);
    const std::span<std::byte> image = load_segments(elf, header, memory);

    nlohmann::json metadata;
    std::map<std::string, std::size_t> symbols;
    const auto sections = table<Elf64_Shdr>(elf, header.e_shoff, header.e_shnum);
    for (const Elf64_Shdr& section : sections) {
        if (section.sh_type == SHT_RELA) fail("a code object needs relocations");
        if (section.sh_type == SHT_NOTE) metadata = metadata_in(elf.subspan(section.sh_offset));
        if (section.sh_type != SHT_DYNSYM) continue;
        const std::size_t names = sections[section.sh_link].sh_offset;
        for (const Elf64_Sym& symbol :
             table<Elf64_Sym>(elf, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
            symbols[text_at(elf, names + symbol.st_name)] = symbol.st_value;
        }
    }

    std::map<std::string, Kernel> kernels;
    for (const nlohmann::json& each : metadata.at("amdhsa.kernels")) {
        const std::size_t offset = symbols.at(each.at(".symbol"));
        const auto descriptor = load<KernelDescriptor>(image, offset);
        Kernel& kernel = kernels[each.at(".name")] = {
            .name = each.at(".name"),
            .descriptor = descriptor,
            .entry = address_of(image.data() + offset + descriptor.entry_offset),
            .vgprs = each.at(".vgpr_count"),
            .agprs = each.value(".agpr_count", 0),
            .most_threads = each.at(".max_flat_workgroup_size"),
            .arguments = {}};
        for (const nlohmann::json& argument : each.value(".args", nlohmann::json::array())) {
            kernel.arguments.push_back(
                {argument.at(".value_kind"), argument.at(".offset"), argument.at(".size")});
        }
    }
    return kernels;
}

}  // namespace ops::emulator
