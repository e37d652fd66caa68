_backends = {}
_default_backend = None
