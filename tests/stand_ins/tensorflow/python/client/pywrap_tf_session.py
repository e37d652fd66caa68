FAKE_POOL = 14 << 30


def TF_DeviceListMemoryBytes(devices, index):
    return FAKE_POOL if "GPU" in devices[index] else 256 << 20
