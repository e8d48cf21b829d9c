# cython: language_level=3, boundscheck=False, wraparound=False
"""Copies lists into an array. Each function returns False, part way, if the types vary."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

# These borrow references, which saves more time than the rest of a loop takes.
cdef extern from "Python.h":
    PyObject *PyList_GetItem(object, Py_ssize_t) except NULL
    PyObject *PyTuple_GetItem(object, Py_ssize_t) except NULL
    bint PyLong_CheckExact(PyObject *)
    bint PyFloat_CheckExact(PyObject *)
    long long PyLong_AsLongLongAndOverflow(PyObject *, int *)
    double PyFloat_AsDouble(PyObject *)

ctypedef fused number_t:
    int64_t
    double


def copy_numbers(rows, number_t[:, ::1] out):
    """For lists or tuples of Python's integers, or of its floats."""
    cdef Py_ssize_t row, column
    cdef PyObject *cell
    cdef int overflow
    cdef bint is_list
    for row in range(out.shape[0]):
        cells = rows[row]
        is_list = type(cells) is list
        if not (is_list or type(cells) is tuple) or len(cells) != out.shape[1]:
            return False
        for column in range(out.shape[1]):
            cell = PyList_GetItem(cells, column) if is_list else PyTuple_GetItem(cells, column)
            if number_t is double:
                if not PyFloat_CheckExact(cell):
                    return False
                out[row, column] = PyFloat_AsDouble(cell)
            else:
                if not PyLong_CheckExact(cell):
                    return False
                out[row, column] = PyLong_AsLongLongAndOverflow(cell, &overflow)
                if overflow:
                    return False
        if not row & 63:
            PyErr_CheckSignals()
    return True


def copy_arrays(arrays, unsigned char[:, ::1] out):
    """For 1-D arrays of numbers or text like the first, into a row of bytes each."""
    cdef Py_ssize_t row, at, size
    cdef Py_buffer view
    cdef bint fits
    kind, dtype = type(arrays[0]), arrays[0].dtype
    for row in range(out.shape[0]):
        array = arrays[row]
        if type(array) is not kind or ((own := array.dtype) is not dtype and own != dtype):
            return False
        PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
        fits, size = view.ndim == 1 and view.len == out.shape[1], view.itemsize
        if fits and view.strides[0] == size:
            memcpy(&out[row, 0], view.buf, view.len)
        elif fits:
            for at in range(view.shape[0]):
                memcpy(&out[row, at * size], <char *> view.buf + at * view.strides[0], size)
        PyBuffer_Release(&view)
        if not fits:
            return False
    return True
