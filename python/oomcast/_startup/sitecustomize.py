"""Every Python of a job imports this file at start-up, because `oomcast run` puts this folder first on its path.

The next entry of the path is not a real folder. Its last part is the address that the hook reports to. Any version of
Python may import this file, so it uses only syntax that all versions support.
"""

import os
import sys

_folder = os.path.dirname(__file__)
_ours = [_entry for _entry in sys.path if _folder in (_entry, os.path.dirname(_entry))]
sys.path[:] = [_entry for _entry in sys.path if _entry not in _ours]
for _entry in _ours:
    sys.path_importer_cache.pop(_entry, None)

if sys.version_info >= (3, 9) and len(_ours) > 1:
    try:
        # The job need not have oomcast installed. Even if it has, this copy is used, since it matches the watcher.
        if "oomcast" not in sys.modules:
            sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.realpath(_folder))))
            try:
                __import__("oomcast")
            finally:
                sys.path_importer_cache.pop(sys.path.pop(0), None)
        from oomcast._hook import install

        install(os.path.basename(_ours[-1]))
    except Exception:
        sys.stderr.write("oomcast: the Python hook did not start, so steps and GPU counters will not be seen\n")

# Import the job's own sitecustomize in place of this one. If it has none, Python gets the ImportError that it expects.
_this_module = sys.modules.pop(__name__)
__import__(__name__)
