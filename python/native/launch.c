/* The type `Launch`: a call of `ops_run` that lacks only its addresses and its stream.
 * It never changes, and each call has a handle of its own, so any threads may share it. */
#include "native.h"

enum { MAX_TENSORS = 16 };

int batch_invariant = -1;

typedef struct operand {
    const char* name;
    Py_ssize_t position; /* among the arguments, and then the outputs */
    int dtype;
    int rank;
    int64_t lengths[OPS_MAX_RANK];
    int64_t strides[OPS_MAX_RANK];
} operand;

typedef struct launch {
    PyObject base;
    PyObject* given; /* the constructor's arguments, which own what the other members point at */
    PyObject* allocators;
    PyObject* allocate_workspace;
    PyObject* picked;
    size_t workspace_bytes;
    int nondeterministic;
    int batch_invariant; /* as it was when the instance was picked */
    ops_call call;       /* without tensors */
    operand* operands;
    ops_option* options;
    int64_t (*lists)[OPS_MAX_RANK];
} launch;

/* A call with its tensors. */
typedef struct request {
    ops_call call;
    ops_named_tensor named[MAX_TENSORS];
    ops_tensor tensors[MAX_TENSORS];
} request;

/* Leaves the addresses null. */
static void start_request(const launch* self, request* made) {
    made->call = self->call;
    made->call.tensors = made->named;
    for (int i = 0; i < self->call.tensor_count; ++i) {
        const operand* each = &self->operands[i];
        made->tensors[i] =
            (ops_tensor){NULL, (ops_dtype)each->dtype, each->rank, each->lengths, each->strides};
        made->named[i] = (ops_named_tensor){each->name, &made->tensors[i]};
    }
}

static ops_status create_handle(const launch* self, ops_handle* handle) {
    ops_status status = ops_create(handle);
    if (status == OPS_SUCCESS && self->batch_invariant >= 0) {
        status = ops_set_batch_invariant(*handle, self->batch_invariant);
    }
    if (status != OPS_SUCCESS) return status;
    return ops_allow_nondeterministic(*handle, self->nondeterministic);
}

/* ---- Preparing ---- */

/* Returns their count, or -1. */
static int read_dims(PyObject* tuple, int64_t* dims) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count > OPS_MAX_RANK) {
        PyErr_Format(PyExc_RuntimeError, "%zd dims are given; the limit is %d", count,
                     OPS_MAX_RANK);
        return -1;
    }
    for (Py_ssize_t i = 0; i < count; ++i) {
        dims[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
        if (PyErr_Occurred()) return -1;
    }
    return (int)count;
}

static int read_operands(launch* self, PyObject* tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 1 || count > MAX_TENSORS) {
        PyErr_Format(PyExc_ValueError, "a call takes 1 to %d tensors, not %zd", MAX_TENSORS, count);
        return -1;
    }
    self->call.tensor_count = (int)count;
    self->operands = PyMem_Calloc((size_t)count, sizeof *self->operands);
    if (self->operands == NULL) return PyErr_NoMemory(), -1;
    for (Py_ssize_t i = 0; i < count; ++i) {
        operand* each = &self->operands[i];
        PyObject *lengths = NULL, *strides = NULL;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "sniOO", &each->name, &each->position,
                              &each->dtype, &lengths, &strides)) {
            return -1;
        }
        each->rank = read_dims(lengths, each->lengths);
        if (each->rank < 0 || read_dims(strides, each->strides) < 0) return -1;
    }
    return 0;
}

static int read_options(launch* self, PyObject* tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    self->call.option_count = (int)count;
    self->call.options = self->options = PyMem_Calloc((size_t)count, sizeof *self->options);
    self->lists = PyMem_Calloc((size_t)count, sizeof *self->lists);
    if (self->options == NULL || self->lists == NULL) return PyErr_NoMemory(), -1;
    for (Py_ssize_t i = 0; i < count; ++i) {
        ops_option* each = &self->options[i];
        PyObject* value = NULL;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "sO", &each->name, &value)) return -1;
        if (PyTuple_Check(value)) {
            each->list = self->lists[i];
            each->count = read_dims(value, self->lists[i]);
        } else if (PyFloat_Check(value)) {
            each->real = PyFloat_AsDouble(value);
        } else {
            each->integer = PyLong_AsLongLong(value);
        }
        if (PyErr_Occurred()) return -1;
    }
    return 0;
}

/* Sizes the workspace, and names the instance so that no call has to pick again. */
static int pick(launch* self) {
    request query;
    start_request(self, &query);
    ops_handle handle = NULL;
    int failed = check_status(create_handle(self, &handle)) ||
                 check_status(ops_workspace_size(handle, &query.call, &self->workspace_bytes));
    if (!failed) {
        self->picked = PyBytes_FromString(ops_last_instance(handle));
        failed = self->picked == NULL;
    }
    if (!failed) { /* A named instance may need less. */
        query.call.instance = self->call.instance = PyBytes_AsString(self->picked);
        failed = check_status(ops_workspace_size(handle, &query.call, &self->workspace_bytes));
    }
    ops_destroy(handle);
    return failed ? -1 : 0;
}

static PyObject* launch_new(PyTypeObject* type, PyObject* given, PyObject* Py_UNUSED(keywords)) {
    launch* self = (launch*)PyType_GenericAlloc(type, 0);
    if (self == NULL) return NULL;
    self->given = Py_NewRef(given);
    self->batch_invariant = batch_invariant;
    PyObject *operands = NULL, *options = NULL;
    if (!PyArg_ParseTuple(given, "sO!O!zpO!O", &self->call.operation, &PyTuple_Type, &operands,
                          &PyTuple_Type, &options, &self->call.instance, &self->nondeterministic,
                          &PyTuple_Type, &self->allocators, &self->allocate_workspace) ||
        read_operands(self, operands) || read_options(self, options) || pick(self)) {
        Py_DECREF(&self->base);
        return NULL;
    }
    return &self->base;
}

static void launch_free(PyObject* object) {
    launch* self = (launch*)object;
    PyTypeObject* type = Py_TYPE(object);
    Py_XDECREF(self->given);
    Py_XDECREF(self->picked);
    PyMem_Free(self->operands);
    PyMem_Free(self->options);
    PyMem_Free(self->lists);
    PyObject_Free(object);
    Py_DECREF((PyObject*)type);
}

static PyObject* launch_instance(PyObject* object, void* Py_UNUSED(closure)) {
    return PyUnicode_FromString(((launch*)object)->call.instance);
}

/* ---- Calling ---- */

static PyObject* allocate_outputs(const launch* self, PyObject* first) {
    const Py_ssize_t count = PyTuple_Size(self->allocators);
    PyObject* outputs = PyTuple_New(count);
    for (Py_ssize_t i = 0; outputs != NULL && i < count; ++i) {
        PyObject* output =
            PyObject_CallFunctionObjArgs(PyTuple_GetItem(self->allocators, i), first, NULL);
        if (output == NULL || PyTuple_SetItem(outputs, i, output)) Py_CLEAR(outputs);
    }
    return outputs;
}

static int read_address(PyObject* tensor, void** address, dlpack_kind* kind) {
    dlpack_tensor view;
    if (tensor == NULL || bound.exchange->view(tensor, &view)) return -1;
    *address = view.data == NULL ? NULL : view.data + view.byte_offset;
    *kind = view.kind;
    return 0;
}

/* Makes a device current. Returns the context that it entered for that, None, or null. */
static PyObject* enter_device(int index) {
    if (bound.current_device == Py_None) return Py_NewRef(Py_None);
    PyObject* current = PyObject_CallNoArgs(bound.current_device);
    if (current == NULL) return NULL;
    const int is_current = PyLong_AsLong(current) == index;
    Py_DECREF(current);
    if (is_current) return Py_NewRef(Py_None);

    PyObject* guard = PyObject_CallFunction(bound.device_guard, "i", index);
    PyObject* entered = guard == NULL ? NULL : PyObject_CallMethod(guard, "__enter__", NULL);
    if (entered == NULL) Py_CLEAR(guard);
    Py_XDECREF(entered);
    return guard;
}

/* Takes over the result of `enter_device`. */
static int leave_device(PyObject* guard) {
    PyObject* left = guard == Py_None
                         ? Py_NewRef(Py_None)
                         : PyObject_CallMethod(guard, "__exit__", "OOO", Py_None, Py_None, Py_None);
    Py_DECREF(guard);
    Py_XDECREF(left);
    return left == NULL ? -1 : 0;
}

/* Other threads go on meanwhile: a launch waits if the device's queue is full. */
static ops_status run(const launch* self, const ops_call* call, void* stream, void* workspace) {
    PyThreadState* thread = PyEval_SaveThread();
    ops_handle handle = NULL;
    ops_status status = create_handle(self, &handle);
    if (status == OPS_SUCCESS) status = ops_set_stream(handle, stream);
    if (status == OPS_SUCCESS) status = ops_set_workspace(handle, workspace, self->workspace_bytes);
    if (status == OPS_SUCCESS) status = ops_run(handle, call);
    ops_destroy(handle);
    PyEval_RestoreThread(thread);
    return status;
}

static int fill(const launch* self, PyObject* arguments, PyObject* outputs, PyObject* workspace) {
    request made;
    start_request(self, &made);
    dlpack_kind kind = {0}; /* They are all on one device. */
    const Py_ssize_t count = PyTuple_Size(arguments);
    for (int i = 0; i < self->call.tensor_count; ++i) {
        const Py_ssize_t position = self->operands[i].position;
        PyObject* tensor = position < count ? PyTuple_GetItem(arguments, position)
                                            : PyTuple_GetItem(outputs, position - count);
        if (read_address(tensor, &made.tensors[i].data, &kind)) return -1;
    }
    void *scratch = NULL, *stream = NULL;
    if (workspace != Py_None && read_address(workspace, &scratch, &kind)) return -1;
    if (bound.exchange->current_stream(kind.device_type, kind.device_index, &stream)) return -1;

    PyObject* guard = enter_device(kind.device_index);
    if (guard == NULL) return -1;
    const ops_status status = run(self, &made.call, stream, scratch);
    return leave_device(guard) || check_status(status) ? -1 : 0;
}

static PyObject* launch_call(PyObject* object, PyObject* arguments, PyObject* Py_UNUSED(keywords)) {
    const launch* self = (launch*)object;
    PyObject* first = PyTuple_GetItem(arguments, 0);
    PyObject* outputs = first == NULL ? NULL : allocate_outputs(self, first);
    if (outputs == NULL) return NULL;
    /* Freed on return: the allocator hands it out again only to later work on this stream. */
    PyObject* workspace = self->workspace_bytes == 0
                              ? Py_NewRef(Py_None)
                              : PyObject_CallFunction(self->allocate_workspace, "K",
                                                      (unsigned long long)self->workspace_bytes);
    PyObject* result = NULL;
    if (workspace != NULL && fill(self, arguments, outputs, workspace) == 0) {
        result = Py_NewRef(PyTuple_Size(outputs) == 1 ? PyTuple_GetItem(outputs, 0) : outputs);
    }
    Py_XDECREF(workspace);
    Py_DECREF(outputs);
    return result;
}

static PyGetSetDef attributes[] = {{.name = "instance", .get = launch_instance}, {0}};

static PyType_Slot slots[] = {{Py_tp_new, (void*)launch_new},
                              {Py_tp_dealloc, (void*)launch_free},
                              {Py_tp_call, (void*)launch_call},
                              {Py_tp_getset, attributes},
                              {0}};

PyType_Spec launch_spec = {.name = "ops_torch._native.Launch",
                           .basicsize = sizeof(launch),
                           .flags = Py_TPFLAGS_DEFAULT,
                           .slots = slots};
