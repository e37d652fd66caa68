"""Takes memory on a real GPU through the driver, so that no toolkit or framework is needed.

Arguments: MiB at the start, MiB more each second, seconds.
"""

import ctypes
import sys
import time

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} failed with CUDA error {status}")


def allocate(mib):
    call("cuMemAlloc_v2", ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(mib << 20))


first, each_second, seconds = map(int, sys.argv[1:])
device, context = ctypes.c_int(), ctypes.c_void_p()
call("cuInit", 0)
call("cuDeviceGet", ctypes.byref(device), 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
call("cuCtxSetCurrent", context)
allocate(first)
print("ready", flush=True)
start = time.monotonic()
for second in range(1, seconds + 1):
    time.sleep(max(0, start + second - time.monotonic()))
    if each_second:
        allocate(each_second)
