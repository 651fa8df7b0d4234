// The schemas of the losses.
#pragma once

#include "ops/core/schema.hpp"
#include "ops/loss/problem.hpp"

namespace ops::schema {

inline constexpr Parameter target = input("target", Shape::full, Content::labels);
inline constexpr Parameter loss_weight =
    option<&LossOptions::weight>("weight", Shape::broadcast, Content::results);
inline constexpr Parameter loss_reduction = reduction_of_losses<&LossOptions::reduction>();

inline constexpr Schema multilabel_soft_margin_loss{
    "The binary cross-entropy of logits, averaged over the last dim",
    {"ops_loss_options",
     {input("x"), target, output("y", Shape::total, Content::results), loss_weight,
      loss_reduction}}};

inline constexpr Schema multilabel_soft_margin_loss_backward{
    "",
    {"ops_loss_options",
     {input("x"), target, input("dy", Shape::total, Content::results), output("dx"), loss_weight,
      loss_reduction}},
    gradient_of("multilabel_soft_margin_loss")};

}  // namespace ops::schema
