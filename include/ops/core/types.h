/* The enumerations that C and C++ share. Their values never change. */
#ifndef OPS_CORE_TYPES_H
#define OPS_CORE_TYPES_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */

/** The highest rank of a tensor. */
enum { OPS_MAX_RANK = 8 };

/** The type of a tensor's elements. */
typedef enum ops_dtype {
    OPS_F32 = 0,
    OPS_F16 = 1,
    OPS_BF16 = 2,
    OPS_F64 = 3,
    OPS_I8 = 4,
    OPS_I32 = 5,
    OPS_I64 = 6
} ops_dtype;

/** How a call ended. */
typedef enum ops_status {
    OPS_SUCCESS = 0,
    /** An argument is wrong whichever instance runs. Nothing was written. */
    OPS_INVALID_ARGUMENT = 1,
    /** The chosen instance does not take this problem. Nothing was written. */
    OPS_UNSUPPORTED = 2,
    /** The platform refused an allocation or a launch. */
    OPS_RUNTIME_ERROR = 3,
    /** A kernel found a bad value in device memory, such as an id out of range. On a GPU it belongs
     * to an earlier call, and the call that returns it has launched nothing. */
    OPS_INVALID_DATA = 4
} ops_status;

/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
