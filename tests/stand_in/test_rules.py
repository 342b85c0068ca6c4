"""The stand-in refuses what CUDA refuses. Otherwise the other tests here could not fail."""

import ctypes
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_void_p

import pytest

INVALID_VALUE, OUT_OF_MEMORY, UNAVAILABLE, INVALID_DEVICE = 1, 2, 46, 101
UNCORRECTABLE, INVALID_HANDLE, ALREADY_ENABLED, NOT_ENABLED = 214, 400, 704, 705


@pytest.fixture
def cuda(monkeypatch, tmp_path):
    """Loads a copy of the library, so that each test starts with no context."""
    monkeypatch.setenv("STAND_IN", "gpus=4 peer_access@2=0 compute_mode@3=2 sticky_error@1=214")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return ctypes.CDLL(shutil.copy(os.environ["STAND_IN_LIBRARY"], tmp_path))


def created(function, *arguments):
    handle = c_void_p()
    assert function(byref(handle), *arguments) == 0
    return handle


def current_device(cuda):
    device = c_int()
    assert cuda.cudaGetDevice(byref(device)) == 0
    return device.value


def test_the_current_device_and_the_last_error_belong_to_the_thread(cuda):
    assert [cuda.cudaSetDevice(device) for device in (3, 1, 4)] == [UNAVAILABLE, 0, INVALID_DEVICE]
    with ThreadPoolExecutor() as other_thread:
        assert other_thread.submit(current_device, cuda).result() == 0
        assert other_thread.submit(cuda.cudaGetLastError).result() == 0
    assert current_device(cuda) == 1
    assert [cuda.cudaGetLastError(), cuda.cudaGetLastError()] == [INVALID_DEVICE, 0]


def test_peer_access_is_enabled_once_and_only_where_it_exists(cuda):
    statuses = [cuda.cudaDeviceEnablePeerAccess(peer, 0) for peer in (0, 2, 1, 1)]
    assert statuses == [INVALID_DEVICE, INVALID_DEVICE, 0, ALREADY_ENABLED]
    assert [cuda.cudaDeviceDisablePeerAccess(1) for _ in range(2)] == [0, NOT_ENABLED]


def test_streams_events_and_memory_belong_to_a_context(cuda):
    stream = created(cuda.cudaStreamCreateWithFlags, 0)
    memory = created(cuda.cudaMalloc, c_size_t(79 << 30))
    assert cuda.cudaMalloc(byref(c_void_p()), c_size_t(2 << 30)) == OUT_OF_MEMORY
    cuda.cudaSetDevice(1)
    assert cuda.cudaEventRecord(created(cuda.cudaEventCreate), stream) == INVALID_HANDLE
    cuda.cudaSetDevice(0)
    assert cuda.cudaEventRecord(created(cuda.cudaEventCreate), stream) == 0
    cuda.cudaDeviceReset()
    assert cuda.cudaStreamSynchronize(stream) == INVALID_HANDLE
    assert cuda.cudaFree(memory) == INVALID_VALUE


def test_a_sticky_error_lasts_until_a_reset(cuda):
    cuda.cudaSetDevice(1)
    buffers = [created(cuda.cudaMalloc, c_size_t(64)) for _ in range(2)]
    assert cuda.cudaMemcpyAsync(*buffers, c_size_t(64), 4, None) == 0
    assert cuda.cudaDeviceSynchronize() == UNCORRECTABLE
    assert [cuda.cudaGetLastError(), cuda.cudaGetLastError()] == [UNCORRECTABLE] * 2
    cuda.cudaDeviceReset()
    assert cuda.cudaDeviceSynchronize() == 0
