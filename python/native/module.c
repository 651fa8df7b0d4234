/* The module `ops_torch._native`, and its functions that only pass a call on to libops. */
#include "native.h"

#include <string.h>

bindings bound;

int check_status(ops_status status) {
    if (status == OPS_SUCCESS) return 0;
    const char* text = ops_last_error();
    PyObject* message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject* code = message == NULL ? NULL : PyLong_FromLong(status);
    if (code != NULL) {
        PyObject* type = PyDict_GetItem(bound.errors, code);
        PyErr_SetObject(type != NULL ? type : PyExc_RuntimeError, message);
    }
    Py_XDECREF(code);
    Py_XDECREF(message);
    return -1;
}

static PyObject* bind(PyObject* Py_UNUSED(module), PyObject* arguments, PyObject* keywords) {
    static char* names[] = {"exchange",
                            "tensor_type",
                            "plain_tensor_types",
                            "plain_value_types",
                            "device_attribute",
                            "lazy_tests",
                            "mode_tests",
                            "mode_variables",
                            "is_grad_enabled",
                            "is_inference_mode",
                            "current_device",
                            "device_guard",
                            "errors",
                            NULL};
    static PyObject* owner; /* of what `bound` points at */
    bindings given;
    PyObject* capsule = NULL;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "$OO!O!O!UO!O!O!OOOOO!", names, &capsule, &PyType_Type,
            &given.tensor_type, &PyTuple_Type, &given.plain_tensor_types, &PyTuple_Type,
            &given.plain_value_types, &given.device_attribute, &PyTuple_Type, &given.lazy_tests,
            &PyTuple_Type, &given.mode_tests, &PyTuple_Type, &given.mode_variables,
            &given.is_grad_enabled, &given.is_inference_mode, &given.current_device,
            &given.device_guard, &PyDict_Type, &given.errors)) {
        return NULL;
    }
    given.exchange = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    if (given.exchange == NULL) return NULL;
    if (given.exchange->major != DLPACK_MAJOR) {
        return PyErr_Format(PyExc_ImportError, "ops_torch is built for DLPack %d, but torch has %u",
                            DLPACK_MAJOR, given.exchange->major);
    }
    PyObject *old = owner, *values = PyDict_Values(keywords);
    if (values == NULL) return NULL;
    owner = values;
    bound = given;
    Py_XDECREF(old);
    return Py_NewRef(Py_None);
}

static PyObject* list_of(const char* const* names, int count) {
    PyObject* list = PyList_New(count);
    for (int i = 0; list != NULL && i < count; ++i) {
        PyObject* name = PyUnicode_FromString(names[i]);
        if (name == NULL || PyList_SetItem(list, i, name)) Py_CLEAR(list);
    }
    return list;
}

static PyObject* operations(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(arguments)) {
    const char* const* names = NULL;
    int count = 0;
    return check_status(ops_operations(&names, &count)) ? NULL : list_of(names, count);
}

static PyObject* instances(PyObject* Py_UNUSED(module), PyObject* arguments) {
    const char* operation = NULL;
    const char* const* names = NULL;
    int dtype = 0, count = 0;
    if (!PyArg_ParseTuple(arguments, "si", &operation, &dtype)) return NULL;
    if (check_status(ops_list_instances(operation, (ops_dtype)dtype, &names, &count))) return NULL;
    return list_of(names, count);
}

static PyObject* schema(PyObject* Py_UNUSED(module), PyObject* arguments) {
    const char *operation = NULL, *json = NULL;
    if (!PyArg_ParseTuple(arguments, "s", &operation)) return NULL;
    return check_status(ops_schema(operation, &json)) ? NULL : PyUnicode_FromString(json);
}

static PyObject* load_tuning(PyObject* Py_UNUSED(module), PyObject* path) {
    const char* name = path == Py_None ? NULL : PyBytes_AsString(path);
    if (PyErr_Occurred()) return NULL;
    PyThreadState* thread = PyEval_SaveThread();
    const ops_status status = ops_load_tuning(name);
    PyEval_RestoreThread(thread);
    if (check_status(status) || forget_prepared()) return NULL;
    return Py_NewRef(Py_None);
}

static PyObject* set_batch_invariant(PyObject* Py_UNUSED(module), PyObject* on) {
    const int wanted = PyObject_IsTrue(on);
    if (wanted < 0) return NULL;
    if (wanted == batch_invariant) return Py_NewRef(Py_None);
    batch_invariant = wanted;
    return forget_prepared() ? NULL : Py_NewRef(Py_None);
}

static PyObject* synchronize(PyObject* Py_UNUSED(module), PyObject* address) {
    ops_stream stream = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred()) return NULL;
    PyThreadState* thread = PyEval_SaveThread();
    const ops_status status = ops_synchronize(stream);
    PyEval_RestoreThread(thread);
    if (check_status(status)) return NULL;
    return Py_NewRef(Py_None);
}

/* The table holds every function under one type, and its flags tell the true one. */
#define ERASED(function) ((PyCFunction)(void (*)(void))(function))

static PyMethodDef functions[] = {
    {"bind", ERASED(bind), METH_VARARGS | METH_KEYWORDS, NULL},
    {"call", ERASED(call_operator), METH_FASTCALL, NULL},
    {"prepared", ERASED(find_prepared), METH_FASTCALL, NULL},
    {"split", split_tensors, METH_O, NULL},
    {"operations", operations, METH_NOARGS, NULL},
    {"instances", instances, METH_VARARGS, NULL},
    {"schema", schema, METH_VARARGS, NULL},
    {"load_tuning", load_tuning, METH_O, NULL},
    {"set_batch_invariant", set_batch_invariant, METH_O, NULL},
    {"synchronize", synchronize, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ops_torch._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {  // NOLINT(bugprone-reserved-identifier): Python's choice
    PyObject* module = PyModule_Create(&definition);
    PyObject* launch = module == NULL ? NULL : PyType_FromSpec(&launch_spec);
    if (launch == NULL || PyModule_AddObjectRef(module, "Launch", launch) ||
        PyModule_AddStringConstant(module, "VERSION", ops_version()) ||
        PyModule_AddStringConstant(module, "BACKEND", ops_backend()) || start_routing()) {
        Py_CLEAR(module);
    }
    Py_XDECREF(launch);
    return module;
}
