# Runs PROFILER as a user would.

function(expect outcome pattern)
  execute_process(COMMAND ${PROFILER} ${ARGN} RESULT_VARIABLE code OUTPUT_VARIABLE text ERROR_VARIABLE text)
  if(NOT code MATCHES "^[0-9]+$" OR NOT text MATCHES "${pattern}"
     OR (outcome STREQUAL "success" AND NOT code EQUAL 0)
     OR (outcome STREQUAL "failure" AND code EQUAL 0))
    message(SEND_ERROR "${ARGN}: expected ${outcome} and '${pattern}', got ${code}:\n${text}")
  elseif(text MATCHES "In C:\n(.*)")
    file(APPEND snippets.c "{${CMAKE_MATCH_1}}\n")
  endif()
endfunction()

file(WRITE snippets.c "#include <ops/ops.h>\nextern ops_handle handle;\nextern ops_tensor x, y, dx, \
dy, data, ids, output, plan, target, weight, values, indices, a, b, h, dh, da, db, initial, final, \
d_initial, d_final, sources, dweight, dropped;\nvoid pasted(void) {\n")

set(small logcumsumexp --shape 6x50)
expect(success "logcumsumexp +backward +f32 +strided short_rows" list)
expect(success "logcumsumexp +forward" list logcumsumexp)
expect(success "\\* [a-z_]+ .*Fastest: .*ops::logcumsumexp\\(x, y.*In C:.*ops_logcumsumexp_forward\\(handle, &x, &y, &options"
  ${small} --verify)
expect(success "logcumsumexp_backward.*dim = 0, .exclusive = true, .reverse = true.*\"strided\""
  ${small} --verify --backward --dim 0 --exclusive --reverse --instance strided)
expect(success "--strides -1,6 --output-strides 64,1 --misalign 3"
  ${small} --verify --strides=-1,6 --output-strides 64,1 --misalign 3)
if(BACKEND STREQUAL "host" OR EMULATED)
  expect(success "not GPU times" ${small})
endif()

expect(success "vector_norm +ord=inf +f32 +strided" list vector_norm)
expect(success "sum +forward +f32>f64 [a-z_ ]+ atomic" list sum)
foreach(command IN ITEMS sum prod mean amax amin argmax argmin logsumexp cumsum cumprod cummax cummin)
  expect(success "ops::${command}\\(x, " ${command} --shape 6x50 --dim 1 --verify)
endforeach()
expect(success "ops::norm2\\(x, y, {.dims = {}}" vector_norm --shape 6x50 --verify)
expect(success "ops::abs_max\\(x, y, {.dims = {0, -1}}" vector_norm --shape 6x5x4 --dim 0,-1 --ord inf --verify)
expect(success "alpha = 2, .beta = -0.5.*allow_nondeterministic = true.*\"atomic\""
  sum --shape 3x5000 --dim 1 --alpha 2 --beta=-0.5 --output-dtype f64 --allow-nondeterministic
  --instance atomic --verify)
expect(failure "allow_nondeterministic is not set" sum --shape 6x50 --instance atomic)
expect(failure "names dim 1 of x twice" sum --shape 6x50 --dim 1,-1)
expect(failure "no instances for output dtype f16" sum --shape 6x50 --output-dtype f16)
expect(failure "--ord" vector_norm --shape 6x50 --ord 3)
expect(failure "--exclusive" cummax --shape 6x50 --exclusive)
expect(failure "rank 9" sum --shape 1x1x1x1x1x1x1x1x1)

set(graph unsorted_segment_sum --shape 300x8 --segments 20)
expect(success "unsorted_segment_sum +forward +f32 +sorted few_rows few_wide_rows bins merge_path output_tiles buckets atomic_bins atomic" list)
foreach(ids IN ITEMS uniform zipf sorted same)
  expect(success "ops::unsorted_segment_sum\\(data, ids, output, {}" ${graph} --ids ${ids} --verify)
endforeach()
foreach(kind IN ITEMS sum mean prod max min logsumexp)
  expect(success "ops::unsorted_segment_${kind}\\(data" segment_reduce --reduce ${kind} --shape 6x50x2 --id-rank 2 --verify)
endforeach()
expect(success "backward\\(dy, ids, dx," ${graph} --backward --id-dtype i64 --verify)
expect(success "{.plan = plan}" ${graph} --plan --verify)
expect(success "{.sorted = true}" ${graph} --ids sorted --assume-sorted --verify)
expect(failure "needs --ids sorted" ${graph} --assume-sorted)
expect(failure "--ids: random not in" ${graph} --ids random)
expect(failure "--id-rank is 3, but the shape has rank 2" ${graph} --id-rank 3)
expect(failure "ids has dtype f32" ${graph} --id-dtype f32)
expect(failure "--segments" unsorted_segment_sum --shape 5 --segments 0)
expect(failure "--reduce is required" segment_reduce --shape 5)

expect(success "cummax\\(x, values, indices, {.dim = -1, .initial = initial, .final = final}"
  cummax --shape 6x50 --carry --verify)
expect(success "linear_recurrence\\(a, b, h, {.dim = 0, .reverse = true}"
  linear_recurrence --shape 6x50 --dim 0 --reverse --verify)
expect(success "backward\\(a, h, dh, da, db, {.dim = -1, .initial = initial, .d_final = d_final"
  linear_recurrence --shape 6x50 --backward --carry --verify)
expect(failure "--exclusive" linear_recurrence --shape 6x50 --exclusive)
expect(success "backward\\(x, dy, dx, {.dim = -1, .initial = initial, .d_final = d_final"
  ${small} --backward --carry --verify)
expect(failure "--dmean requires --backward" var --shape 6x50 --dmean)
expect(success "segment_softmax\\(data, ids, 20, output, {.plan = plan}"
  segment_softmax --shape 300x8 --segments 20 --plan --verify)
expect(success "backward\\(y, dy, ids, 300, dx, {}" segment_softmax --shape 300x8 --backward --verify)
set(edges gather_segment_sum --shape 300x2x8 --segments 20 --sources 9)
expect(success "\\(x, sources, ids, output, {.weight = weight, .plan = plan}" ${edges} --plan --verify)
expect(success "\\(x, dy, sources, ids, dweight," ${edges} --backward --weight-rank 2 --verify)
expect(failure "--weight-rank is 4, but the shape has rank 3" ${edges} --weight-rank 4)
expect(failure "dweight has shape" ${edges} --backward --weight-rank 0)

expect(success "{.plan = plan, .dropped = dropped}" ${graph} --count-dropped --plan --verify)
expect(success "ops::plan_segments\\(ids, 20, plan,\n" plan_segments --shape 300 --segments 20 --verify)
expect(success "reduce_with_index<ops::reduce::Min>\\(x, values, indices" min_with_index --shape 6x50 --verify)
expect(success "{.dim = -1, .final = final}" cumsum --shape 6x50 --carry --without initial --verify)
expect(failure "--without requires --carry" cumsum --shape 6x50 --without initial)

set(loss multilabel_soft_margin_loss --shape 30x14)
expect(success "ops::multilabel_soft_margin_loss\\(x, target, y, {.reduction = ops::LossReduction::mean}" ${loss} --verify)
foreach(weight IN ITEMS classes rows elements)
  expect(success "backward\\(x, target, dy, dx, {.weight = weight, .reduction = ops::LossReduction::none}"
    ${loss} --backward --reduction none --weight ${weight} --strides 28,1 --verify)
endforeach()
expect(failure "--reduction: max not in" ${loss} --reduction max)

foreach(command IN ITEMS diag diagonal diag_embed diagflat)
  expect(success "ops::${command}\\(x, y, {.offset = -1}" ${command} --shape 6x5 --offset -1 --verify)
  expect(success "ops::${command}_backward\\(dy, dx, {}" ${command} --shape 6x5 --backward --verify)
endforeach()
expect(success "{.dim1 = 2, .dim2 = 0}" diagonal --shape 4x3x5 --dim1 2 --dim2 0 --verify)
expect(failure "diag takes a vector or a matrix" diag --shape 2x2x2)
expect(failure "no elements" diag --shape 2x2 --offset 3)
expect(failure "overflows" diag --shape 2 --offset 9999999999)
expect(failure "rank 9" diagflat --shape 1x1x1x1x1x1x1x1x1)
expect(failure "--dim1" diag --shape 2x2 --dim1 1)

expect(success "{.instance = \"[a-z_]+\", .dim1 = 0, .dim2 = -1}" diag_embed --shape 4x3 --dim1 0)

# The C that those runs printed.
file(APPEND snippets.c "}\n")
execute_process(COMMAND ${C_COMPILER} -std=c11 -pedantic-errors -Werror -fsyntax-only
  -I${CMAKE_CURRENT_LIST_DIR}/../../include snippets.c COMMAND_ERROR_IS_FATAL ANY)

file(REMOVE report.json)
expect(failure "dim 2 is out of range" ${small} --dim 2 --json report.json)
if(EXISTS ${CMAKE_CURRENT_BINARY_DIR}/report.json)
  message(SEND_ERROR "a failed run wrote its report")
endif()
expect(success "" ${small} --verify --json report.json)
file(READ report.json report)
string(JSON passed GET "${report}" instances 0 passed)
string(JSON time GET "${report}" instances 0 time_us)
if(NOT passed OR NOT time GREATER 0)
  message(SEND_ERROR "bad report: ${report}")
endif()

expect(success "" ${small} --json report.json)
foreach(text IN ITEMS [[{"architectures": {}, "format": 1}]] "ops_profiler sum --shape 4")
  file(WRITE other.json "${text}")
  expect(failure "^ops_profiler: --json .* other than a report" ${small} --json other.json)
  file(READ other.json kept)
  if(NOT kept STREQUAL text)
    message(SEND_ERROR "a report replaced ${text}")
  endif()
endforeach()

# A number means what it seems to, or is refused.
foreach(flag IN ITEMS "${small};--dim" "${small};--misalign" "${graph};--id-rank"
    "plan_segments;--shape;4;--segments" "gather_segment_sum;--shape;4;--sources"
    "gather_segment_sum;--shape;4;--weight-rank" "diag;--shape;4;--offset"
    "diagonal;--shape;4x4;--dim1" "diagonal;--shape;4x4;--dim2")
  expect(failure "'010' has a leading zero" ${flag} 010)
  foreach(number IN ITEMS 0x1 1,000 1.0 99999999999999999999)
    expect(failure "'${number}' is not a 64-bit integer" ${flag} ${number})
  endforeach()
endforeach()
expect(failure "'4294967296' is not between" ${small} --dim 4294967296)
expect(failure "--shape: '1,024' has a leading zero" sum --shape 1,024)
expect(failure "--shape: '16,384' may hold a comma of thousands" sum --shape 16,384)
expect(failure "--shape: '2x16,384' is not a list" sum --shape 2x16,384)
expect(failure "--strides: '1,024' has a leading zero" ${small} --strides 1,024)
expect(failure "--strides-of: '1,024' has a leading zero" ${small} --strides-of x=1,024)
foreach(number IN ITEMS 0,5 0x10 1e999)
  expect(failure "--alpha: '${number}' is not a decimal number" sum --shape 4 --alpha ${number})
endforeach()
expect(success "6x50 .*--strides 1,128" logcumsumexp --shape 6,50 --strides 1,128 --dim +1)

expect(failure "Usage")
expect(failure "cumfoo" cumfoo)
expect(failure "cumfoo" list cumfoo)
expect(failure "--shape is required" logcumsumexp)
expect(failure "--fast" ${small} --fast)
expect(failure "'6xx50' is not a list" logcumsumexp --shape 6xx50)
expect(failure "'6.5' is not a list" logcumsumexp --shape 6.5)
expect(failure "negative length" logcumsumexp --shape 6x-5)
expect(failure "no elements" logcumsumexp --shape 6x0)
expect(failure "rank 9" logcumsumexp --shape 1x1x1x1x1x1x1x1x1)
expect(failure "overflows" logcumsumexp --shape 9999999999x9999999999)
expect(failure "f8" ${small} --dtype f8)
expect(failure "no instances for dtype i32" ${small} --dtype i32)
expect(failure "but strides" ${small} --strides 1)
expect(failure "overlaps itself" ${small} --output-strides 1,1)
expect(failure "no instance is called 'fast'" ${small} --instance fast)
expect(failure "longer than a tile" logcumsumexp --shape 99999 --instance short_rows)
expect(failure "there is no directory" ${small} --json missing/report.json)
