"""`oomcast run` puts this folder first in PYTHONPATH, so that every Python of the job starts here.

Any version may come this way, so the file keeps to syntax that all of them know.
"""

import os
import sys

_folder = os.path.dirname(__file__)
sys.path[:] = [_entry for _entry in sys.path if _entry != _folder]
sys.path_importer_cache.pop(_folder, None)

if sys.version_info >= (3, 9) and "OOMCAST_HOOK" in os.environ:
    try:
        # The job need not have oomcast installed. If it has, this copy is still the one that suits the watcher.
        if "oomcast" not in sys.modules:
            sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(_folder))))
            try:
                __import__("oomcast")
            finally:
                sys.path_importer_cache.pop(sys.path.pop(0), None)
        from oomcast._hook import install

        install()
    except Exception:
        sys.stderr.write("oomcast: the Python hook did not start, so steps and GPU counters will not be seen\n")

# Now the sitecustomize that this one hides, if there is one.
_ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as _error:
    sys.modules[__name__] = _ours
    if getattr(_error, "name", __name__) != __name__:
        raise
