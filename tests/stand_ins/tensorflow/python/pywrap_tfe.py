def TFE_ContextListDevices(handle):
    return ["/job:localhost/replica:0/task:0/device:CPU:0", "/job:localhost/replica:0/task:0/device:GPU:0"]


def TF_DeviceListCount(devices):
    return len(devices)


def TF_DeviceListName(devices, index):
    return devices[index]


def TF_DeleteDeviceList(devices):
    devices.clear()
