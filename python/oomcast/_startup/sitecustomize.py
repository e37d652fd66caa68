"""Every Python of a job starts here, since `oomcast run` has it find this folder first on its path.

The next entry of the path is no folder: its last part says where the hook is to report. Any version of Python may come
this way, so the file keeps to syntax that all of them know.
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
        # The job need not have oomcast installed. If it has, this copy is still the one that suits the watcher.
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

# The job's own sitecustomize takes this one's place. If it has none, Python gets the ImportError that it expects.
_this_module = sys.modules.pop(__name__)
__import__(__name__)
