#include "src/c/function.hpp"

#include <algorithm>
#include <map>
#include <string>

namespace ops::c {
namespace {

struct Listing {
    std::vector<Variant> variants;
    std::vector<std::vector<const char*>> instances;  // of each variant
};

using Listings = std::map<std::string_view, Listing>;

template <class Problem>
[[gnu::noinline]] void add(Listings& all, std::string_view name, Variant variant,
                           std::span<const detail::Instance<Problem>> instances) {
    Listing& listing = all[name];
    listing.variants.push_back(variant);
    std::vector<const char*>& names = listing.instances.emplace_back();
    for (const auto& instance : instances) names.push_back(instance.name.data());
}

/// Made as the library loads, so that no fork finds it half made.
const Listings listings = [] {
    Listings all;
    detail::for_each_operation([&]<class Operation>(const detail::Listed<Operation>& listed) {
        add(all, listed.name, {listed.dtype, listed.accumulator}, detail::instances<Operation>());
    });
    return all;
}();

}  // namespace

std::size_t find_variant(std::span<const Variant> variants, std::string_view function,
                         ops_dtype input, ops_dtype output) {
    auto found = std::ranges::find_if(variants, [&](const Variant& each) {
        return each.dtype == input && each.accumulator == output;
    });
    if (found == variants.end()) found = std::ranges::find(variants, input, &Variant::dtype);
    if (found != variants.end()) return static_cast<std::size_t>(found - variants.begin());

    std::string taken;
    for (const Variant& each : variants) {
        const std::string name = std::string(" ").append(dtype_name(each.dtype));
        if (!taken.ends_with(name)) taken += name;
    }
    throw Error({OPS_UNSUPPORTED, std::string(function) + " has no instances for dtype " +
                                      std::string(dtype_name(input)) + "; this build has" +
                                      (taken.empty() ? " none" : ":" + taken)});
}

}  // namespace ops::c

ops_status ops_list_instances(const char* function, ops_dtype dtype, const char* const** names,
                              int* count) {
    using namespace ops::c;
    return guarded([&] {
        const std::string_view name = &required(function, "function");
        required(names, "names");
        required(count, "count");
        const ops_dtype input = checked_enum(dtype, OPS_I64, "dtype");
        const auto found = listings.find(listed_name(name));
        if (found == listings.end()) refuse("this build has no operation called '", name, "'");
        const auto& [variants, instances] = found->second;
        const std::vector<const char*>& listed =
            instances[find_variant(variants, name, input, input)];
        *names = listed.data();
        *count = static_cast<int>(listed.size());
    });
}
