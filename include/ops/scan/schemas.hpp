// The schemas of the scans.
#pragma once

#include "ops/core/schema.hpp"
#include "ops/scan/problem.hpp"

namespace ops::schema {

template <class Options = ScanOptions>
inline constexpr Parameter scan_dim = option<&Options::dim>("dim")
                                          .with_flag("dim", "The axis to scan (default: the last)")
                                          .without_flag(-1)
                                          .in_key(Key::always);

template <class Options = ScanOptions>
inline constexpr Parameter reverse = option<&Options::reverse>("reverse").with_flag(
    "reverse", "Scan from the last element to the first");

inline constexpr Parameter exclusive =
    option<&ScanOptions::exclusive>("exclusive")
        .with_flag("exclusive", "Leave each input out of its own output");

template <auto Member>
constexpr Parameter state(std::string_view name) {
    return option<Member>(name, Shape::lines, Content::state);
}

inline constexpr Parameter initial_state = state<&ScanOptions::initial>("initial");
inline constexpr Parameter final_state = state<&ScanOptions::final>("final");
inline constexpr Parameter d_final = state<&ScanOptions::d_final>("d_final");
inline constexpr Parameter d_initial = state<&ScanOptions::d_initial>("d_initial");
inline constexpr Parameter scan_offsets = offsets<&ScanOptions::offsets>();

/// The member `saved`, which a forward call writes and its gradient reads.
constexpr Parameter checkpoints(bool is_written, bool is_taken) {
    return saved<&ScanOptions::saved>(0)
        .with(&Parameter::shape, Shape::checkpoints)
        .with(&Parameter::is_written, is_written)
        .only_if(is_taken);
}

constexpr Parameters running_values(Content content = Content::values, bool saves = false) {
    return {"ops_scan_options",
            {input("x", Shape::full, content), output("y"), scan_dim<>, exclusive, reverse<>,
             initial_state, final_state, d_final.only_if(false), d_initial.only_if(false),
             scan_offsets, checkpoints(true, saves)}};
}

/// The states of an extreme have `words`, and it is never exclusive.
constexpr Parameters running_gradient(Content content = Content::values, int words = 0,
                                      bool saves = false) {
    return {"ops_scan_options",
            {input("x", Shape::full, content), input("dy"), output("dx"), scan_dim<>,
             exclusive.only_if(words == 0), reverse<>, initial_state.in_words(words),
             final_state.only_if(false), d_final.in_words(words), d_initial.in_words(words),
             scan_offsets, checkpoints(false, saves)}};
}

inline constexpr Parameters running_extremes{
    "ops_scan_options",
    {input("x"), output("values"), output("indices", Shape::full, Content::indices), scan_dim<>,
     exclusive.only_if(false), reverse<>, initial_state.in_words(3), final_state.in_words(3),
     d_final.only_if(false), d_initial.only_if(false), scan_offsets, checkpoints(true, false)}};

inline constexpr Schema cumsum{"Running sums", running_values()};
inline constexpr Schema cumprod{"Running products", running_values(Content::factors)};
inline constexpr Schema cummax{"Running maxima, with indices", running_extremes};
inline constexpr Schema cummin{"Running minima, with indices", running_extremes};
inline constexpr Schema logcumsumexp{"y_j = log of the sum of exp(x_i) for i <= j",
                                     running_values(Content::values, true)};

inline constexpr Schema cumprod_backward{"", running_gradient(Content::factors),
                                         gradient_of("cumprod")};
inline constexpr Schema cummax_backward{"", running_gradient(Content::values, 3),
                                        gradient_of("cummax")};
inline constexpr Schema cummin_backward{"", running_gradient(Content::values, 3),
                                        gradient_of("cummin")};
inline constexpr Schema logcumsumexp_backward{"", running_gradient(Content::values, 0, true),
                                              gradient_of("logcumsumexp")};

inline constexpr Parameter gates = input("a", Shape::full, Content::factors);

inline constexpr Schema linear_recurrence{
    "h_t = a_t * h_(t-1) + b_t",
    {"ops_scan_options",
     {gates, input("b").with(&Parameter::may_be_narrow, true), output("h"), scan_dim<>,
      exclusive.only_if(false), reverse<>, initial_state, final_state, d_final.only_if(false),
      d_initial.only_if(false), scan_offsets, checkpoints(true, false)}}};

inline constexpr Schema linear_recurrence_backward{
    "",
    {"ops_recurrence_gradient_options",
     {gates, input("h"), input("dh"), output("da").with(&Parameter::sums, true),
      output("db").with(&Parameter::may_be_narrow, true), scan_dim<RecurrenceGradientOptions>,
      reverse<RecurrenceGradientOptions>, state<&RecurrenceGradientOptions::initial>("initial"),
      state<&RecurrenceGradientOptions::d_final>("d_final"),
      state<&RecurrenceGradientOptions::d_initial>("d_initial"),
      offsets<&RecurrenceGradientOptions::offsets>()}},
    gradient_of("linear_recurrence")};

}  // namespace ops::schema
