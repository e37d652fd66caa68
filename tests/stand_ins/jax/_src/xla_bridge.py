import threading

_backend_lock = threading.Lock()
_backends = {}
_default_backend = None
