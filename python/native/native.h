/* What the files of the module `ops_torch._native` share. `_native.pyi` describes its interface. */
#ifndef OPS_PYTHON_NATIVE_H
#define OPS_PYTHON_NATIVE_H

/* Avoid Py_RETURN_NONE: some later headers let it skip the reference that Python 3.10 needs. */
#define Py_LIMITED_API 0x030A0000
#include <Python.h>

#include "dlpack.h"
#include "ops/ops.h"

/** The arguments of `bind`. They are all that the module knows of torch. */
typedef struct bindings {
    const dlpack_exchange* exchange;
    PyTypeObject* tensor_type;
    PyObject* plain_tensor_types;
    PyObject* plain_value_types;
    PyObject* device_attribute;
    PyObject* lazy_tests;
    PyObject* mode_tests;
    PyObject* mode_variables;
    PyObject* is_grad_enabled;
    PyObject* is_inference_mode;
    PyObject* current_device;
    PyObject* device_guard;
    PyObject* errors;
} bindings;

extern bindings bound;

/* module.c */

/** Returns 0 for success, or raises the thread's latest error and returns -1. */
int check_status(ops_status status);

/* launch.c */

/** For launches that are prepared from now on: 0, 1, or -1 to leave it to OPS_BATCH_INVARIANT. */
extern int batch_invariant;

extern PyType_Spec launch_spec;

/* route.c */

int start_routing(void);
PyObject* call_operator(PyObject* module, PyObject* const* given, Py_ssize_t count);
PyObject* find_prepared(PyObject* module, PyObject* const* given, Py_ssize_t count);
int forget_prepared(void);

/* split.c */

PyObject* split_tensors(PyObject* module, PyObject* values);

#endif
