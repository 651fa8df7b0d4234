// The schemas of the segment operations.
#pragma once

#include "ops/core/schema.hpp"
#include "ops/segment/edge_problem.hpp"

namespace ops::schema {

inline constexpr Parameter ids = input("ids", Shape::ids, Content::ids);
inline constexpr Parameter sources = input("sources", Shape::ids, Content::sources);

template <class Options = SegmentOptions>
inline constexpr Parameter sorted = option<&Options::sorted>("sorted").with_flag(
    "assume-sorted", "Tell the library that the ids are sorted");

template <class Options = SegmentOptions>
inline constexpr Parameter plan =
    option<&Options::plan>("plan", Shape::plan, Content::plan)
        .with_flag("plan", "Use a plan, which is made before the timing");

template <class Options>
inline constexpr Parameter dropped_of =
    option<&Options::dropped>("dropped", Shape::scalar, Content::count)
        .with_flag("count-dropped", "Count the ids that name no segment");
inline constexpr Parameter dropped = dropped_of<SegmentOptions>;

template <class Options = SegmentOptions>
inline constexpr Parameter drop_out_of_range =
    option<&Options::drop_out_of_range>("drop_out_of_range")
        .with_flag("drop-out-of-range", "Take an id that is too large for padding")
        .in_key(Key::never);

template <class Options = SegmentOptions>
inline constexpr Parameter ids_are_offsets = option<&Options::offsets>("offsets").with_flag(
    "offsets", "Give the segments by their offsets, in the place of ids");

template <class Options = SegmentOptions>
inline constexpr Parameter fill = option<&Options::fill>("fill")
                                      .with_flag("fill", "The result of an empty segment")
                                      .by_default(absent)
                                      .in_key(Key::nonzero);

inline constexpr Parameter no_fill = ignored("fill", Kind::real).by_default(absent);

constexpr Parameters to_segments(Content content = Content::values) {
    return {"ops_segment_options",
            {input("data", Shape::full, content), ids, output("output", Shape::segments), sorted<>,
             plan<>, dropped, drop_out_of_range<>, fill<>, ids_are_offsets<>}};
}

inline constexpr Schema unsorted_segment_sum{.help = "The sum of the rows that share an id",
                                             .parameters = to_segments(),
                                             .alias = {"segment_reduce", "reduce=sum"}};
inline constexpr Schema unsorted_segment_mean{
    "Any reduction of the rows that share an id", to_segments(), {"segment_reduce", "reduce=mean"}};
inline constexpr Schema unsorted_segment_prod{
    "", to_segments(Content::factors), {"segment_reduce", "reduce=prod"}};
inline constexpr Schema unsorted_segment_max{"", to_segments(), {"segment_reduce", "reduce=max"}};
inline constexpr Schema unsorted_segment_min{"", to_segments(), {"segment_reduce", "reduce=min"}};
inline constexpr Schema unsorted_segment_logsumexp{
    "", to_segments(), {"segment_reduce", "reduce=logsumexp"}};

constexpr Schema segment_gradient(std::string_view reduction, Content content = Content::values) {
    return {"",
            {"ops_segment_options",
             {input("data", Shape::full, content), input("dy", Shape::segments), ids, output("dx"),
              sorted<>, plan<>, dropped, drop_out_of_range<>, no_fill, ids_are_offsets<>}},
            gradient_of("segment_reduce", reduction)};
}

inline constexpr Schema unsorted_segment_prod_backward =
    segment_gradient("reduce=prod", Content::factors);
inline constexpr Schema unsorted_segment_max_backward = segment_gradient("reduce=max");
inline constexpr Schema unsorted_segment_min_backward = segment_gradient("reduce=min");
inline constexpr Schema unsorted_segment_logsumexp_backward = segment_gradient("reduce=logsumexp");
inline constexpr Schema unsorted_segment_mean_backward{
    "",
    {"ops_segment_options",
     {input("dy", Shape::segments), ids, output("dx"), sorted<>, plan<>, dropped,
      drop_out_of_range<>, no_fill, ids_are_offsets<>}},
    gradient_of("segment_reduce", "reduce=mean")};

// In C it takes the options of the forward call, in which a `dropped` means to drop.
inline constexpr Schema unsorted_segment_sum_backward{
    "",
    {"ops_segment_options",
     {input("dy", Shape::segments),
      ids,
      output("dx"),
      ignored("sorted", Kind::flag),
      ignored("plan", Kind::tensor),
      {.name = "dropped",
       .use = Use::ignored,
       .is_member = true,
       .store = MemberOf<&SegmentGradientOptions::drop_out_of_range>::store},
      drop_out_of_range<SegmentGradientOptions>,
      no_fill,
      ids_are_offsets<SegmentGradientOptions>}},
    gradient_of("unsorted_segment_sum"),
    gradient_of("segment_reduce", "reduce=sum")};

inline constexpr Schema segment_softmax{
    "The softmax over the rows that share an id",
    {"ops_segment_options",
     {input("data"), ids, integer("segments"), output("output"), sorted<>, plan<>, dropped,
      drop_out_of_range<>, no_fill, ids_are_offsets<>}}};

inline constexpr Schema segment_softmax_backward{
    "",
    {"ops_segment_options",
     {input("y"), input("dy"), ids, integer("segments"), output("dx"), sorted<>, plan<>, dropped,
      drop_out_of_range<>, no_fill, ids_are_offsets<>}},
    gradient_of("segment_softmax")};

constexpr Parameters over_edges(bool takes_fill) {
    return {"ops_gather_options",
            {input("x", Shape::sources), sources, ids, output("output", Shape::segments),
             option<&GatherOptions::weight>("weight", Shape::prefix), sorted<GatherOptions>,
             plan<GatherOptions>, drop_out_of_range<GatherOptions>,
             fill<GatherOptions>.only_if(takes_fill), ids_are_offsets<GatherOptions>}};
}

inline constexpr Schema gather_segment_sum{
    "The sum of the gathered and weighted rows that share an id", over_edges(false)};

inline constexpr Schema gather_segment_sum_backward{
    "",
    {"ops_gather_options",
     {input("x", Shape::sources), input("dy", Shape::segments), sources, ids,
      output("dweight", Shape::prefix), ignored("weight", Kind::tensor),
      ignored("sorted", Kind::flag), ignored("plan", Kind::tensor),
      drop_out_of_range<SegmentGradientOptions>, no_fill, ids_are_offsets<SegmentGradientOptions>}},
    gradient_of("gather_segment_sum")};

inline constexpr Schema plan_segments{
    "A plan: the ids, sorted once",
    {"",
     {input("ids", Shape::full, Content::ids), integer("segments"),
      output("plan", Shape::plan, Content::plan)}}};

}  // namespace ops::schema
